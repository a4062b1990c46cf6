"""Everything that the model wrote after one prompt, step by step, so that no message displaces another."""

from dataclasses import dataclass, field


@dataclass
class _Step:
    # The Responses API can give several messages in one step.
    messages: list[str] = field(default_factory=list)
    # All that there is of a step that was cut off, or whose stream broke.
    streamed: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        if self.messages:
            return "\n".join(filter(None, self.messages))
        return "".join(self.streamed)


class Transcript:
    """The model's text, as the runtime's events bring it. Reasoning is no part of it."""

    def __init__(self) -> None:
        self._steps = [_Step()]
        self.streamed_chars = 0  # of the current step

    def begin_request(self) -> None:
        """What follows belongs to a new step, or to a new attempt at one."""
        self._steps.append(_Step())
        self.streamed_chars = 0

    def add_piece(self, text: str) -> None:
        """Keep streamed text, in case its whole message never comes."""
        self._steps[-1].streamed.append(text)
        self.streamed_chars += len(text)

    def add_message(self, text: str) -> None:
        """Keep a whole message beside any others of the same step."""
        self._steps[-1].messages.append(text)

    @property
    def messages(self) -> tuple[str, ...]:
        """The text of each step that the model began to answer."""
        return tuple(step.text for step in self._steps if step.messages or step.streamed)
