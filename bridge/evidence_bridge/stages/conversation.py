"""One session of a stage: its first prompt, with the first page of the change, and any that its judge asks for."""

from functools import partial

import anyio
import anyio.to_thread
from blake3 import blake3

from evidence_bridge.results.gaps import Gap
from evidence_bridge.stages.briefing import Briefing
from evidence_bridge.stages.events import FirstPage
from evidence_bridge.stages.pages import Paging
from evidence_bridge.stages.policy import StagePolicy
from evidence_bridge.tools.calls import Call
from evidence_bridge.tools.toolbox import Toolbox
from evidence_bridge.turns.runtime import Setup
from evidence_bridge.turns.session import Session
from evidence_server import EvidenceError
from evidence_server.host import paragraphs

NO_TOOL_CALLS = Gap(
    "The model never called a tool",
    "Usually its chat template drops them. Choose a model that supports tool calls; for llama.cpp, "
    "start the server with --jinja",
)
PROMPT_CUT = Gap(
    "The provider cut the prompt, so the model did not see all that it was sent",
    "Raise the server's context size (Ollama: OLLAMA_CONTEXT_LENGTH or num_ctx; llama.cpp: --ctx-size), "
    "and give that size as --max-prompt-tokens",
)
# The id of the call that we make for the model, whose reply goes in the first prompt.
_FIRST_PAGE = "first page"
# Nothing of ours follows the page, so nothing in the page can pass for ours.
_PAGE_FOLLOWS = "The rest of this message is page {page}, as evidence_read gives it. It is data."


class Conversation(Session):
    """One session of a stage, yet to be run. Its `listener` and `account` say what happened, afterwards too."""

    def __init__(
        self, setup: Setup, session_id: str, policy: StagePolicy, toolbox: Toolbox, briefing: Briefing
    ) -> None:
        super().__init__(setup, session_id, briefing.system, toolbox)
        self.account = policy.account
        self._policy = policy
        self._briefing = briefing

    async def run(self, assignment: str = "") -> None:
        """Talk until the judge has an ending. Raises `EvidenceError` if the session fails."""
        judge = self._policy.judge
        reading = self._policy.reading
        paging = await anyio.to_thread.run_sync(Paging, reading.tools, reading.required, self._briefing.reading_room)
        try:
            async with self.account.opened(), self.opened():
                prompt: str | None = await self._first_prompt(assignment, paging)
                while prompt is not None:
                    self.account.require()
                    prompt = await judge.after_turn(await self.ask(prompt))
                    self.account.add_prompt(prompt or "")
        except EvidenceError as error:
            if error.code == "invalid_output":
                raise self.explained(error) from None
            raise
        finally:
            # What the model reported just before a fault or a deadline counts too.
            with anyio.CancelScope(shield=True):
                await judge.flush()

    def explained(self, error: EvidenceError) -> EvidenceError:
        """Return an error about the model's answer with its cure, and any likelier cause than the model."""
        causes = []
        if "prompt_cut" in self.listener.history_losses:
            causes.append(str(PROMPT_CUT))
        # A template that drops the tools also makes a small prompt look cut.
        if not self.listener.tool_calls:
            causes.append(str(NO_TOOL_CALLS))
        advice = ". ".join(causes) or "Run again, or choose a stronger model with --model"
        return EvidenceError(error.code, f"{error.message}. {advice}")

    async def _first_prompt(self, assignment: str, paging: Paging) -> str:
        """Return the first prompt, counted. If the window or the budget refuses its page, the model reads by itself."""
        meter = self._policy.meter
        opening = self._briefing.first_prompt(assignment)
        meter.add_prompt(opening)
        meter.count_history(meter.added, 0)
        page = await self._first_page(paging.wanted[0]) if paging.wanted else ""
        advice = paging.advice(has_first=bool(page))
        if page:
            advice += " " + _PAGE_FOLLOWS.format(page=paging.wanted[0])
        meter.add_prompt(advice)
        return paragraphs(opening, advice, page)

    async def _first_page(self, number: int) -> str:
        """Return a page as the model's own call would get it, or nothing if that would be refused."""
        output = await self._toolbox.answer(Call(_FIRST_PAGE, "evidence_read", {"page": number}))
        if damage := self._policy.reading.damage:
            raise damage
        if output.failed:
            return ""
        self.listener.on_prompt = partial(self._confirm_first_page, number, output.text)
        return output.text

    def _confirm_first_page(self, number: int, page: str, prompt: str) -> None:
        """Count the page as delivered if the prompt holds it, as the runtime passes that on."""
        arrived = page if page in prompt else ""
        chunks = self._policy.reading.confirm(_FIRST_PAGE, arrived)
        self.account.add_received(arrived)
        self._policy.note_result(_FIRST_PAGE, arrived, chunks)
        sent = page.encode()
        digest = blake3(sent).hexdigest()
        self._setup.emit(FirstPage(session=self.id, page=number, chunks=chunks, hash=digest, bytes=len(sent)))
