"""The `ci` command, which does a CI job's whole work: it recalls a request's review, builds on it, and posts that."""

import os
from contextlib import closing, suppress
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from evidence_bridge.cli.gates import Gates, exit_status, gate_options
from evidence_bridge.cli.job_reports import plain_log, write_job_reports
from evidence_bridge.cli.output import print_result, tell
from evidence_bridge.cli.post import name_option, number_option
from evidence_bridge.cli.review import review as review_command
from evidence_bridge.cli.stage_command import options_for, stage_result, void_earlier_result
from evidence_bridge.forges.forge import Forge, ForgeError, Request, as_documented, open_forge
from evidence_bridge.forges.post import Posting
from evidence_bridge.known_forges import FORGES
from evidence_bridge.results.result import StageResult, empty_review, failure_result, result_json
from evidence_bridge.results.result_file import ResultFile
from evidence_bridge.reviewing.review import review
from evidence_bridge.stages.options import StageOptions
from evidence_server import Evidence, EvidenceError
from evidence_server.cli.main import EXIT_CANCELLED, EXIT_ERROR
from evidence_server.cli.sources import SourceOptions
from evidence_server.host import LIMITS, Checkout

# The request chooses the change and is the memory, and a job that only planned would pass with no review.
_NOT_TAKEN = {"uncommitted", "branch", "staged", "commit", "base", "head", "patch", "manifest"}
_NOT_TAKEN |= {"remember", "since", "plan"}


@click.command(epilog="Example: evidence ci --fail-on high")
@click.option("--to", type=click.Choice(list(FORGES)), help="The forge. [default: that of this CI job]")
@number_option
@name_option
@click.option("--no-post", is_flag=True, help="Write nothing on the request, so that it remembers nothing new.")
@click.option("--reread", is_flag=True, help="Skip no file that the last review read. Its findings still count.")
@gate_options
def ci(
    to: str | None, number: int | None, name: str, no_post: bool, reread: bool, form: str, gates: Gates, **given: Any
) -> int:
    """Review a pull or merge request, building on the review that it remembers. Post that, and apply the gates."""
    if number is None and os.environ.get("GITHUB_EVENT_NAME") == "merge_group":
        tell("nothing is reviewed in a merge queue: each pull request's own review decides")
        return 0
    source = SourceOptions(**{each.name: given.pop(each.name) for each in fields(SourceOptions) if each.name in given})
    options = options_for(source, given)
    void_earlier_result(options)
    forge = open_forge(to or _forge_of_this_job(), number)
    with plain_log(form), closing(forge.api):
        request, recalled = _recall(forge, name, by_number=number is not None, no_post=no_post)
        start = recalled or empty_review()
        result, evidence = _review(forge, request, start.but(saved=None) if reread else start, source, options)

        is_posted = False
        if no_post:
            tell("nothing is posted, so the request will not remember this run")
        if recalled:
            try:
                posting = Posting(forge, name, request.head, request.target, tell)  # the comments as they are now
                result = posting.joined(result, recalled.state.ids)
                if options.result and not result.error:  # the error may be that the file is not ours
                    ResultFile(options.result).update(lambda stored: result)
                if not no_post:
                    posting.show(result, evidence)
                    is_posted = True
            except EvidenceError as error:
                tell(f"error: {error.code}: the request's memory or comments could not be updated: {error.message}")

        print_result(result, form, evidence, options.repo, can_choose_change=False)
        status = exit_status(result, gates, by_comment=True)
    write_job_reports(result, form, evidence, annotate=not is_posted)
    if result.outcome == "cancelled":
        return EXIT_CANCELLED
    return status or (0 if is_posted or no_post else EXIT_ERROR)


_own = {option.name for option in ci.params}
ci.params += (option for option in review_command.params if option.name not in _own | _NOT_TAKEN)


def _forge_of_this_job() -> str:
    for name, known in FORGES.items():
        if any(map(os.environ.get, known.signs)):
            return name
    raise click.UsageError("this is no CI job of a forge that we know, so give --to and --number")


def _recall(forge: Forge, name: str, *, by_number: bool, no_post: bool) -> tuple[Request, StageResult | None]:
    """Return the request, and the review that it remembers. Only a run that will not post goes on without that."""
    request = None if by_number else forge.job_request
    try:
        with as_documented():
            request = request or forge.request()
        return request, Posting(forge, name, request.head, request.target, tell).recalled()
    except ForgeError as error:
        cause = f"the request's memory could not be read: {error.message}"
        if request is None or not no_post:
            raise ForgeError(cause) from error
        tell(f"warning: earlier findings and dismissals do not count, since {cause}")
        return request, None


def _review(
    forge: Forge, request: Request, start: StageResult, source: SourceOptions, options: StageOptions
) -> tuple[StageResult, Evidence | None]:
    """Review the request's change, building on `start`. Returns its capture too. A failure is also a result."""
    if options.description is None:
        words = f"{request.title}\n\n{request.body}"[: LIMITS.instructions_chars + 1]
        options = replace(options, description=words.encode(errors="replace").decode())
    with TemporaryDirectory() as folder:
        since = Path(folder, "memory.json")
        since.write_text(result_json(start))
        try:
            source = replace(source, base=_base_in(Path(options.repo or "."), forge, request), head=request.head)
            return stage_result("review", review, source, replace(options, since=since))
        except EvidenceError as error:
            return failure_result("review", None, error), None


def _base_in(clone: Path, forge: Forge, request: Request) -> str:
    """Return a revision of the clone that gives the request's change.

    The fetched branch comes first where it does, since its `.evidenceignore` counts, and GitLab names only the
    merge base. If the forge cannot tell that, the capture fails with the command that fetches the base.
    """
    base = request.base
    merge_base = Checkout.merge_base(clone, base, request.head)
    if merge_base is None:
        with suppress(ForgeError), as_documented():
            base = merge_base = forge.merge_base(request)
    fetched = f"refs/remotes/origin/{request.target}"
    if base == merge_base and Checkout.merge_base(clone, fetched, request.head) == merge_base:
        return fetched
    return base
