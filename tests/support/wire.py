"""The three formats in which a runtime talks to a model: chat completions, Responses and Anthropic messages.

Each reads a request's body as a `Conversation`, and writes a step as the events of a stream. A stream's last event
ends the answer, so a stalled step is the same stream without it.
"""

from dataclasses import dataclass, field

import zstandard

OUTPUT_TOKENS = 7


@dataclass
class Conversation:
    tools: list
    system: list = field(default_factory=list)
    prompts: list = field(default_factory=list)
    results: dict = field(default_factory=dict)  # by call id
    steps: int = 0


@dataclass
class Call:
    id: str
    name: str
    arguments: str


def decompressed(body, headers):
    """Newer runtimes compress what they send to Copilot."""
    if headers.get("Content-Encoding") == "zstd":
        return zstandard.ZstdDecompressor().decompressobj().decompress(body)
    return body


def text_of(message, key="content"):
    content = message.get(key) or ""
    if isinstance(content, str):
        return content
    return "".join(part.get("text", "") for part in content)


def _pieces(step, text):
    if step.drip:
        return list(text)
    return [text] if text else []


class Completions:
    def read(self, body):
        found = Conversation([tool["function"]["name"] for tool in body.get("tools", [])])
        for message in body["messages"]:
            match message["role"]:
                case "system" | "developer":
                    found.system.append(text_of(message))
                case "user":
                    found.prompts.append(text_of(message))
                case "tool":
                    found.results[message["tool_call_id"]] = text_of(message)
                case "assistant":
                    found.steps += 1
        return found

    def whole(self, step, calls):
        """The answer to a request that is not streamed, such as the runtime's own for a summary."""
        message = self._opening(calls) | {"content": step.text}
        choice = {"index": 0, "message": message, "finish_reason": self._finish(step, calls)}
        return {"id": "c", "model": "scripted", "choices": [choice], "usage": self._usage(step)}

    def stream(self, step, calls):
        def chunk(delta, finish=None):
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            return {"id": "c", "object": "chat.completion.chunk", "model": "scripted", "choices": [choice]}

        opening = self._opening(calls)
        if step.reasoning:
            opening["reasoning_content"] = step.reasoning
        yield chunk(opening)
        for text in step.texts:
            for piece in _pieces(step, text):
                yield chunk({"content": piece})
        yield chunk({}, self._finish(step, calls)) | {"usage": self._usage(step)}

    def _opening(self, calls):
        message = {"role": "assistant"}
        for index, call in enumerate(calls):
            function = {"name": call.name, "arguments": call.arguments}
            entry = {"index": index, "id": call.id, "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(entry)
        return message

    def _finish(self, step, calls):
        return step.finish or ("tool_calls" if calls else "stop")

    def _usage(self, step):
        usage = {
            "prompt_tokens": step.input_tokens,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": step.input_tokens + OUTPUT_TOKENS,
        }
        if step.cached_tokens:
            usage["prompt_tokens_details"] = {"cached_tokens": step.cached_tokens}
        return usage


class Responses:
    def read(self, body):
        found = Conversation([tool["name"] for tool in body.get("tools", [])], [body.get("instructions") or ""])
        model_is_speaking = False
        for item in body["input"]:
            role = item.get("role")
            from_model = role == "assistant" or item.get("type") in ("function_call", "reasoning")
            if from_model and not model_is_speaking:
                found.steps += 1
            model_is_speaking = from_model
            if role in ("system", "developer"):
                found.system.append(text_of(item))
            elif role == "user":
                found.prompts.append(text_of(item))
            elif item.get("type") == "function_call_output":
                found.results[item["call_id"]] = text_of(item, "output")
        return found

    def whole(self, step, calls):
        output = []
        for index, text in enumerate(step.texts):
            # Reasoning between two messages is what makes the runtime report them apart.
            if index or step.reasoning:
                summary = [{"type": "summary_text", "text": step.reasoning or "Thinking."}]
                output.append({"type": "reasoning", "id": f"rs_{index}", "summary": summary, "encrypted_content": "x"})
            if text:
                content = [{"type": "output_text", "text": text, "annotations": []}]
                output.append({"type": "message", "id": f"msg_{index}", "role": "assistant", "content": content})
        for call in calls:
            output.append({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments})
        usage = {
            "input_tokens": step.input_tokens,
            "input_tokens_details": {"cached_tokens": step.cached_tokens},
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": step.input_tokens + OUTPUT_TOKENS,
        }
        response = {"id": "r", "object": "response", "model": "scripted", "output": output, "usage": usage}
        if step.finish:
            reason = {"length": "max_output_tokens"}.get(step.finish, step.finish)
            return response | {"status": "incomplete", "incomplete_details": {"reason": reason}}
        return response | {"status": "completed"}

    def stream(self, step, calls):
        response = self.whole(step, calls)
        yield {"type": "response.created", "response": response | {"status": "in_progress", "output": []}}
        for index, item in enumerate(response["output"]):
            yield {"type": "response.output_item.added", "output_index": index, "item": item | {"content": []}}
            for piece in _pieces(step, text_of(item)):
                place = {"output_index": index, "item_id": item["id"], "content_index": 0}
                yield {"type": "response.output_text.delta", "delta": piece} | place
            yield {"type": "response.output_item.done", "output_index": index, "item": item}
        yield {"type": f"response.{response['status']}", "response": response}


class Messages:
    def read(self, body):
        found = Conversation([tool["name"] for tool in body.get("tools", [])], [text_of(body, "system")])
        for message in body["messages"]:
            if message["role"] == "assistant":
                found.steps += 1
                continue
            if prompt := text_of(message):
                found.prompts.append(prompt)
            for block in message["content"]:
                if isinstance(block, dict) and block["type"] == "tool_result":
                    found.results[block["tool_use_id"]] = text_of(block)
        return found

    def whole(self, step, calls):
        content = []
        for index, text in enumerate(step.texts):
            if index or step.reasoning:
                content.append({"type": "thinking", "thinking": step.reasoning or "Thinking.", "signature": "x"})
            if text:
                content.append({"type": "text", "text": text})
        for call in calls:
            content.append({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments})
        # Here the three counts are apart, and the whole input is their sum.
        usage = {
            "input_tokens": step.input_tokens - step.cached_tokens - step.newly_cached_tokens,
            "cache_read_input_tokens": step.cached_tokens,
            "cache_creation_input_tokens": step.newly_cached_tokens,
            "output_tokens": OUTPUT_TOKENS,
        }
        reasons = {"length": "max_tokens", "content_filter": "refusal", None: "tool_use" if calls else "end_turn"}
        message = {"id": "m", "type": "message", "role": "assistant", "model": "scripted"}
        return message | {"content": content, "stop_reason": reasons[step.finish], "usage": usage}

    def stream(self, step, calls):
        message = self.whole(step, calls)
        yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
        for index, block in enumerate(message["content"]):
            match block["type"]:
                case "text":
                    empty = {"text": ""}
                    deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(step, block["text"])]
                case "thinking":
                    empty = {"thinking": ""}
                    deltas = [{"type": "thinking_delta", "thinking": block["thinking"]}]
                case "tool_use":
                    empty = {"input": {}}
                    deltas = [{"type": "input_json_delta", "partial_json": block["input"]}]
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            for delta in deltas:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        ending = {"delta": {"stop_reason": message["stop_reason"]}, "usage": {"output_tokens": OUTPUT_TOKENS}}
        yield {"type": "message_delta"} | ending
        yield {"type": "message_stop"}


# By the last part of a request's path.
FORMATS = {"completions": Completions(), "responses": Responses(), "messages": Messages()}
# The variables that make a runtime speak each to a custom provider.
VARIABLES = {
    "completions": {},
    "responses": {"COPILOT_PROVIDER_WIRE_API": "responses"},
    "messages": {"COPILOT_PROVIDER_TYPE": "anthropic"},
}
