"""`status` and `models`."""

import asyncio
from dataclasses import asdict

import click

from evidence_bridge.turns import environment
from evidence_bridge.turns.models import ListedModel
from evidence_bridge.turns.runtime import MIN_VERSION, started
from evidence_server import EvidenceError
from evidence_server.cli.main import EXIT_ERROR
from evidence_server.cli.sources import emit, store_option
from evidence_server.host import Store, escapes


@click.command(epilog="Example: evidence status")
@store_option
def status(store: str | None) -> int:
    """Say whether the Copilot runtime is found, supported and signed in."""
    return asyncio.run(_status(Store(store)))


async def _status(store: Store) -> int:
    async with started(store) as runtime:
        custom = environment.provider()
        ready = bool(custom) or await runtime.signed_in()
    sign_in = "yes" if ready else f"no. {environment.sign_in_cure(runtime.home)}"
    oldest = ".".join(map(str, MIN_VERSION))
    facts = {
        "runtime": f"found: {environment.runtime_path() or 'downloaded by the SDK'}",
        "version": f"{runtime.version} ({'supported' if runtime.supported else f'not supported; needs {oldest}'})",
        "home": str(runtime.home),
        "signed in": f"not needed: a custom {custom['type']} provider is set" if custom else sign_in,
    }
    emit("\n".join(escapes.show_line(f"{name:<10} {text}") for name, text in facts.items()))
    return 0 if ready and runtime.supported else EXIT_ERROR


@click.command(epilog="Example: evidence models --json")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
@store_option
def models(as_json: bool, store: str | None) -> None:
    """List the models that can call tools, with their limits."""
    listed = asyncio.run(_models(Store(store)))
    if listed is None:
        raise EvidenceError(
            "model_unavailable", "a custom provider has no model list. Give --model and --max-prompt-tokens yourself"
        )
    emit(escapes.json_text([asdict(model) for model in listed], 2) if as_json else model_table(listed))


async def _models(store: Store) -> list[ListedModel] | None:
    async with started(store) as runtime:
        return await runtime.models()


def model_table(listed: list[ListedModel]) -> str:
    rows = [["model", "vendor", "prompt", "window", "output", "efforts"]]
    for model in listed:
        limits = (model.max_prompt_tokens, model.max_context_window_tokens, model.max_output_tokens)
        rows.append(
            [escapes.show_line(str(cell or "-")) for cell in (model.id, model.vendor, *limits, ",".join(model.efforts))]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
