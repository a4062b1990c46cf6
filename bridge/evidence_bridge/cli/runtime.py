"""The `status` and `models` commands, which ask the Copilot runtime about itself and call no model."""

import asyncio
from dataclasses import asdict
from pathlib import Path

import click

from evidence_bridge.turns.environment import Environment
from evidence_bridge.turns.models import ListedModel
from evidence_bridge.turns.runtime import MIN_VERSION, Runtime, SignIn, started
from evidence_server import EvidenceError
from evidence_server.cli.main import EXIT_ERROR
from evidence_server.cli.sources import emit, store_option
from evidence_server.host import json_text, locate_store, show_line


@click.command(epilog="Example: evidence status")
@store_option
def status(store: str | None) -> int:
    """Say whether the Copilot runtime is found, supported and signed in."""
    return asyncio.run(_status(locate_store(store)))


async def _status(store: Path) -> int:
    async with started(store, Environment()) as runtime:
        if provider := runtime.environment.provider():
            usable, answer = True, f"not needed: a custom {provider['type']} provider is set"
        else:
            sign_in = await _checked_sign_in(runtime)
            usable = sign_in.valid
            answer = f"yes, as {sign_in.detail}" if usable else f"no. {sign_in.detail}"
    support = "supported" if runtime.supported else f"not supported; needs {MIN_VERSION}"
    facts = {
        "runtime": f"found: {runtime.environment.runtime_path() or 'downloaded by the SDK'}",
        "version": f"{runtime.version} ({support})",
        "home": str(runtime.home),
        "signed in": answer,
    }
    emit("\n".join(show_line(f"{name:<10} {text}") for name, text in facts.items()))
    return 0 if usable and runtime.supported else EXIT_ERROR


async def _checked_sign_in(runtime: Runtime) -> SignIn:
    """Return the sign-in. The runtime believes a job's token unchecked, so that one must also list the models."""
    sign_in = await runtime.sign_in()
    if sign_in.valid and runtime.environment.has_job_token:
        try:
            await runtime.models()
        except EvidenceError as error:
            return SignIn(False, error.message)
    return sign_in


@click.command(epilog="Example: evidence models --json")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
@store_option
def models(as_json: bool, store: str | None) -> None:
    """List the models that can call tools, with their limits. The first is the default."""
    listed = asyncio.run(_models(locate_store(store)))
    if listed is None:
        raise EvidenceError(
            "model_unavailable", "a custom provider has no model list. Give --model and --max-prompt-tokens yourself"
        )
    if as_json:
        emit(json_text([asdict(model) for model in listed], 2))
    else:
        emit(_table(listed))


async def _models(store: Path) -> list[ListedModel] | None:
    async with started(store, Environment()) as runtime:
        return await runtime.models()


def _table(listed: list[ListedModel]) -> str:
    rows = [["model", "vendor", "prompt", "window", "output", "efforts"]]
    for model in listed:
        limits = [model.max_prompt_tokens, model.max_context_window_tokens, model.max_output_tokens]
        cells = [model.id, model.vendor, *limits, ",".join(model.efforts)]
        rows.append([show_line(str(cell or "-")) for cell in cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        padded = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)
