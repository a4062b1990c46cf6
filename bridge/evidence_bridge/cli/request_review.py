"""One run of `evidence ci`: recall the request's review, review its change, and post the result."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from evidence_bridge.cli.output import tell
from evidence_bridge.cli.stage_command import stage_result
from evidence_bridge.forges import memory
from evidence_bridge.forges.api import ForgeError, as_documented
from evidence_bridge.forges.forge import Forge, Request
from evidence_bridge.forges.post import Posting
from evidence_bridge.results.result import StageResult, failure_result, result_json
from evidence_bridge.results.result_file import ResultFile
from evidence_bridge.reviewing.review import review
from evidence_bridge.stages.options import StageOptions, StrPath
from evidence_server import Evidence, EvidenceError
from evidence_server.cli.sources import SourceOptions
from evidence_server.host import LIMITS, Checkout

_UNREAD = "the request's memory could not be read"


class RequestReview:
    """The review of a request. Making one reads the request and its memory, and raises if that fails.

    Unless it `may_post`, it writes nothing there, and goes on without a memory that cannot be reached.
    """

    def __init__(self, forge: Forge, name: str, *, by_number: bool, may_post: bool) -> None:
        self._forge = forge
        self._name = name
        self._may_post = may_post
        self._request = _request_of(forge, by_number)
        self.evidence: Evidence | None = None
        self.is_posted = False
        self.result = memory.EMPTY
        self._recalled: StageResult | None = None
        try:
            self._recalled = self._read().recalled()
        except ForgeError as error:
            cause = f"{_UNREAD}: {error.message}"
            if may_post:
                raise ForgeError(cause) from error
            tell(f"warning: earlier findings and dismissals do not count, since {cause}")

    def _read(self) -> Posting:
        return Posting(self._forge, self._name, self._request.head, self._request.target, tell)

    def review(self, source: SourceOptions, options: StageOptions, *, reread: bool) -> None:
        """Review the request's change, through the scratch file `options.since`. A failure is a result too."""
        assert options.since is not None
        start = self._recalled or memory.EMPTY
        if reread:
            start = start.but(saved=None)
        Path(options.since).write_text(result_json(start))
        request = self._request
        if options.description is None:
            words = f"{request.title}\n\n{request.body}"[: LIMITS.instructions_chars + 1]
            options = replace(options, description=words.encode(errors="replace").decode())
        try:
            source = replace(source, base=self._base_in(Path(options.repo or ".")), head=request.head)
            self.result, self.evidence = stage_result("review", review, source, options)
        except EvidenceError as error:
            self.result = failure_result("review", None, error)

    def _base_in(self, clone: Path) -> str:
        """Return a revision of the clone that gives the request's change.

        The fetched branch comes first where it does, since its `.evidenceignore` counts, and GitLab names only the
        merge base. If the forge cannot tell that, the capture fails with the command that fetches the base.
        """
        request = self._request
        base = request.base
        merge_base = Checkout.merge_base(clone, base, request.head)
        if merge_base is None:
            with suppress(ForgeError), as_documented():
                base = merge_base = self._forge.merge_base(request)
        fetched = f"refs/remotes/origin/{request.target}"
        if base == merge_base and Checkout.merge_base(clone, fetched, request.head) == merge_base:
            return fetched
        return base

    def post(self, file: StrPath | None) -> None:
        """Join the result to the request's memory as that is now, and post it. `file` is that of `--result`."""
        if not self._may_post:
            tell("nothing is posted, so the request will not remember this run")
        if self._recalled is None:
            return
        try:
            posting = self._read()
            self.result = posting.joined(self.result, {record.id for record in self._recalled.state.findings})
            if file and not self.result.error:  # the error may be that the file is not ours
                ResultFile(file).update(lambda stored: self.result)
            if self._may_post:
                posting.show(self.result, self.evidence)
                self.is_posted = True
        except EvidenceError as error:
            tell(f"error: {error.code}: the request's memory or comments could not be updated: {error.message}")


def _request_of(forge: Forge, by_number: bool) -> Request:
    if forge.job_request and not by_number:
        return forge.job_request
    try:
        with as_documented():
            return forge.request()
    except ForgeError as error:
        raise ForgeError(f"{_UNREAD}: {error.message}") from error
