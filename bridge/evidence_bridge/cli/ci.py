"""The `ci` command, which does a CI job's whole work for a pull or merge request."""

import os
from contextlib import closing
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from evidence_bridge.cli.gates import Gates, exit_status, gate_options
from evidence_bridge.cli.job_reports import JobReports
from evidence_bridge.cli.output import print_result, tell
from evidence_bridge.cli.post import name_option, number_option
from evidence_bridge.cli.review import review
from evidence_bridge.cli.stage_command import options_for, void_earlier_result
from evidence_bridge.known_forges import FORGES
from evidence_server.cli.main import EXIT_CANCELLED, EXIT_ERROR
from evidence_server.cli.sources import SourceOptions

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
    # Late, since `evidence --help` imports every command.
    from evidence_bridge.cli.request_review import RequestReview
    from evidence_bridge.forges.forge import open_forge

    source = SourceOptions(**{each.name: given.pop(each.name) for each in fields(SourceOptions) if each.name in given})
    options = options_for(source, given)
    void_earlier_result(options)
    forge = open_forge(to or _forge_of_this_job(), number)
    reports = JobReports(commands_on_stdout=form == "text")
    with reports.plain_log(), closing(forge.api), TemporaryDirectory() as folder:
        run = RequestReview(forge, name, by_number=number is not None, may_post=not no_post)
        run.review(source, replace(options, since=Path(folder, "memory.json")), reread=reread)
        run.post(options.result)
        print_result(run.result, form, run.evidence, options.repo, can_choose_change=False)
        status = exit_status(run.result, gates, by_comment=True)
    reports.write(run.result, run.evidence, annotate=not run.is_posted)
    if run.result.outcome == "cancelled":
        return EXIT_CANCELLED
    return status or (0 if run.is_posted or no_post else EXIT_ERROR)


_own = {option.name for option in ci.params}
ci.params += (option for option in review.params if option.name not in _own | _NOT_TAKEN)


def _forge_of_this_job() -> str:
    for name, known in FORGES.items():
        if any(map(os.environ.get, known.signs)):
            return name
    raise click.UsageError("this is no CI job of a forge that we know, so give --to and --number")
