"""Hiding secrets in the words of a stored review, whose model may have been shown them.

Earlier releases hid none, and a review with `--include-credentials` hides none. A model repeats a secret without the
name before it, so each one in a finding's quote or file is hidden wherever it stands in the review.
"""

from dataclasses import replace

from evidence_bridge.credentials import Credentials
from evidence_bridge.findings.record import Record
from evidence_bridge.results.places import Diffs
from evidence_bridge.results.records import SliceRecord
from evidence_bridge.results.result import StageResult
from evidence_server.host import Secrets


def fit_to_show(result: StageResult, diffs: Diffs | None) -> StageResult:
    """Return any result without our own keys and, unless its review was asked to show them, without secrets."""
    result = Credentials.of_process().hide_in(result)
    if result.stage != "review" or (result.saved and result.saved.settings.include_credentials):
        return result
    return without_secrets(result, diffs)


def without_secrets(review: StageResult, diffs: Diffs | None) -> StageResult:
    """Return a review with a label in the place of each secret. `diffs` are those of the change, if at hand."""
    state, saved = review.state, review.saved
    secrets = diffs.secrets_in({record.path for record in state.findings}) if diffs else Secrets()
    for record in state.findings:
        quote = (record.quote or "").encode()
        secrets = secrets.knowing_those_in(quote, secrets.find(quote, record.path))

    if saved:
        review = review.but(saved=replace(saved, slices=[_hidden_slice(record, secrets) for record in saved.slices]))
    findings = [_hidden(record, secrets) for record in state.findings]
    gaps = [replace(gap, text=secrets.hide(gap.text)) for gap in state.gaps]
    hidden = replace(state, findings=findings, gaps=gaps, summary=secrets.hide(state.summary))
    return review if hidden == state else review.with_state(hidden)


def _hidden_slice(record: SliceRecord, secrets: Secrets) -> SliceRecord:
    verdict = record.verdict
    if verdict is None:
        return record
    limitations = list(map(secrets.hide, verdict.limitations))
    return replace(record, verdict=replace(verdict, summary=secrets.hide(verdict.summary), limitations=limitations))


def _hidden(record: Record, secrets: Secrets) -> Record:
    hide = secrets.hide
    closing, decision = record.closing, record.decision
    return record.but(
        body=hide(record.body),
        also=list(map(hide, record.also)),
        quote=record.quote and hide(record.quote, record.path),
        suggestion=record.suggestion if record.suggestion == hide(record.suggestion or "") else None,
        closing=closing and replace(closing, reason=hide(closing.reason)),
        decision=decision and decision.but(reason=hide(decision.reason)),
    )
