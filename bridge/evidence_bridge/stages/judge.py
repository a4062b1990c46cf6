"""The judge of a session's answers, which decides when it may end. A draft and a review each extend it.

The calls of one step are judged together, when the first of them is to be answered. A session has two chances:

- one *correction*, for a *fault*, which is something wrong with an answer;
- one *reminder*, for a *lapse*, which is work left undone.

Once a chance is spent, what would have earned it no longer keeps the session from ending. Only an ending that is not
well-formed still does, and then the session fails.
"""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Generic

import anyio

from evidence_bridge.stages.answer_tools import Checked
from evidence_bridge.tools.calls import Call, ToolOutput, failure
from evidence_bridge.tools.specs import ToolSpec
from evidence_server import EvidenceError

_FENCE = re.compile(r"(`{3,}+|~{3,}+) ?\w*\s(?P<inside>.*)\1", re.S)
_UNANNOUNCED = "a call's arguments were not one JSON object"


@dataclass
class _Step(Generic[Checked]):
    """What one step of the model says towards ending the session."""

    endings: list[Checked] = field(default_factory=list)
    fault: str = ""  # why an ending of this step is not well-formed
    is_announced: bool = False
    is_judged: bool = False
    refusal: str = ""


class Judge(ABC, Generic[Checked]):
    """The judge of one session. `ending` is set once the session may end. `specs` are the answer tools on offer."""

    ending_tool: str

    def __init__(self, specs: Sequence[ToolSpec]) -> None:
        self.specs = specs
        self.ending: Checked | None = None
        # The text of a turn that ended with no answer.
        self.stray_text = ""
        self._step: _Step[Checked] = _Step()
        self._corrected_in: _Step[Checked] | None = None
        self._is_reminded = False
        self._replies: dict[str, ToolOutput] = {}  # by call id
        self._lock = anyio.Lock()

    def begin_step(self) -> None:
        self._step = _Step()

    def note_message(self, text: str, calls: Sequence[Call]) -> None:
        """Take a message of the current step. Raises `invalid_output` if the session must end."""
        self._step.is_announced = True
        # The ending comes last, since it may raise.
        for call in sorted(calls, key=lambda call: call.name == self.ending_tool):
            self.note_call(call)

    def note_call(self, call: Call) -> None:
        """Take one call of the current step. Raises `invalid_output` if the session must end."""
        if call.name == self.ending_tool:
            self._note_ending(call.arguments, in_text=False)

    def note_abandoned(self, text: str, calls: Sequence[Call]) -> None:
        """Take what was streamed of a message that never came whole. It can hold findings, but no ending."""
        return

    async def reply(self, call: Call) -> ToolOutput | None:
        """Return the reply to a call of an answer tool, or to any call that comes too late. None for other calls."""
        await self._judge_step()
        if call.id in self._replies:
            return self._replies.pop(call.id)
        if call.name != self.ending_tool:
            return failure("over_budget", "not run, since this step ends the session") if self.ending else None
        if self._step.refusal:
            return failure("invalid_output", f"not accepted: {self._step.refusal}")
        return ToolOutput("Accepted.")

    async def after_turn(self, text: str) -> str | None:
        """Return the next prompt, or None if the session is over. Raises `invalid_output`, or what a lapse leads to."""
        if self.ending:
            return None
        self._step = _Step(is_announced=True)
        answer = whole_object(text)
        if answer is not None and self._is_an_answer(answer):
            self._note_ending(answer, in_text=True)
        else:
            self.stray_text = self.stray_text or text
            tools = " and ".join(spec.name for spec in self.specs) or "the JSON object"
            self._note_fault(f"nothing in its text was recorded. Answer with {tools}")
        await self._judge_step()
        return None if self.ending else f"That answer was not valid: {self._step.refusal}."

    async def flush(self) -> None:
        """Act on the calls that were noted. Call it at every ending of the session too."""
        return

    def _is_an_answer(self, whole: dict[str, Any]) -> bool:
        """Return whether the object with which a turn ended is meant as the stage's answer."""
        return True

    @abstractmethod
    def _checked(self, arguments: object, *, in_text: bool) -> Checked:
        """Return the ending that a call or a text gives. Raises `invalid_arguments`, worded for the model."""

    @abstractmethod
    def _one_ending(self, endings: list[Checked]) -> Checked:
        """Return what a step's endings mean together."""

    def _faults(self, ending: Checked) -> list[str]:
        """Return what is wrong with an ending that is well-formed, worded for the model."""
        return []

    @abstractmethod
    def _lapses(self) -> list[str]:
        """Return what the session has left undone, worded for the model."""

    def _note_ending(self, arguments: object, *, in_text: bool) -> None:
        try:
            self._step.endings.append(self._checked(arguments, in_text=in_text))
        except EvidenceError as error:
            self._note_fault(error.message)

    def _note_fault(self, fault: str) -> None:
        if not self._can_correct():
            raise EvidenceError("invalid_output", f"the answer was not valid, even after a correction: {fault}")
        self._corrected_in = self._step
        self._step.fault = fault

    def _can_correct(self) -> bool:
        return self._corrected_in is None or self._corrected_in is self._step

    async def _judge_step(self) -> None:
        async with self._lock:
            step = self._step
            await self.flush()
            if step.is_judged or not (step.endings or step.fault):
                return
            step.is_judged = True
            if not step.is_announced:
                self._note_fault(_UNANNOUNCED)  # so not all of the step's calls are known yet
            self._decide(step)

    def _decide(self, step: _Step[Checked]) -> None:
        ending = None if step.fault else self._one_ending(step.endings)
        faults = self._faults(ending) if ending else [step.fault]
        lapses = self._lapses()
        is_corrected = bool(faults) and self._can_correct()
        is_reminded = bool(lapses) and not self._is_reminded
        if not is_corrected and not is_reminded:
            self.ending = ending
            return
        if is_corrected:
            self._corrected_in = step
        # An ending that is not well-formed does not use up the reminder.
        if is_reminded and ending:
            self._is_reminded = True
        step.refusal = ". ".join([*faults, *lapses])


def whole_object(text: str) -> dict[str, Any] | None:
    """Return the object that a message consists of, apart from a code fence."""
    text = text.strip()
    if fenced := _FENCE.fullmatch(text):
        text = fenced["inside"]
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return a JSON object, or raise if a key is repeated. The parser would keep the last, and could drop a finding."""
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return dict(pairs)
