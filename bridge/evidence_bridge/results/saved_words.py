"""Hiding secrets in the words of a stored review, whose model may have been shown them.

Earlier releases hid none, and a review with `--include-credentials` hides none. A model repeats a secret without the
name before it, so each one in a finding's quote or file is hidden wherever it stands in the review.
"""

from dataclasses import replace

from evidence_bridge.findings.record import Record
from evidence_bridge.results.places import Diffs
from evidence_bridge.results.records import SliceRecord
from evidence_bridge.results.result import StageResult
from evidence_bridge.results.state import ReviewState
from evidence_server.host import Secrets


def result_without_secrets(result: StageResult, diffs: Diffs | None) -> StageResult:
    """Return the result with a label in the place of each secret, unless its review was asked to show them."""
    saved = result.saved
    if saved and saved.settings.include_credentials:
        return result
    secrets = _secrets_of(result.state, diffs)
    if saved:
        slices = [_hidden_slice(record, secrets) for record in saved.slices]
        result = result.model_copy(update={"saved": replace(saved, slices=slices)})
    state = state_without_secrets(result.state, diffs)
    return result if state == result.state else result.with_state(state)


def state_without_secrets(state: ReviewState, diffs: Diffs | None) -> ReviewState:
    """Return the state with a label in the place of each secret. `diffs` are those of the change, if at hand."""
    secrets = _secrets_of(state, diffs)
    return replace(
        state,
        findings=[_hidden(record, secrets) for record in state.findings],
        gaps=[replace(gap, text=secrets.hide(gap.text)) for gap in state.gaps],
        summary=secrets.hide(state.summary),
    )


def _secrets_of(state: ReviewState, diffs: Diffs | None) -> Secrets:
    secrets = diffs.secrets_in({record.path for record in state.findings}) if diffs else Secrets()
    for record in state.findings:
        quote = (record.quote or "").encode()
        secrets = secrets.knowing_those_in(quote, secrets.find(quote, record.path))
    return secrets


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
        decision=decision and decision.model_copy(update={"reason": hide(decision.reason)}),
    )
