"""The habits of the MCP clients that we know, by the name that each gives for itself."""

from dataclasses import dataclass

from mcp.server.session import ServerSession

from evidence_server.serving.freshness import STALE
from evidence_server.tools.evidence.table import PARALLEL_READS

# Codex cuts the output of a whole script at 10,000 tokens, which three pages of this size stay under.
_SCRIPT_PAGE_BYTES = 10_000


@dataclass(frozen=True)
class Client:
    """What sets one client apart.

    `restart` is what its user runs to restart a server. `reads_together` is whether pages that are asked for at once
    are known to arrive whole. `uses_scripts` is whether its model calls tools from a script, whose output is cut.
    `has_sandbox` is whether its agent's commands can write only to the checkout and the temporary folder.
    `repeats_with_roots` is whether it answers a question for its roots in the stateless protocol. Only such a client
    is asked there, since one that did not answer would lose its call.
    """

    restart: str | None = None
    reads_together: bool = False
    uses_scripts: bool = False
    has_sandbox: bool = False
    repeats_with_roots: bool = False

    @property
    def stale_note(self) -> str:
        """What ends a stale reply."""
        return f"stale: have the user run `{self.restart}`" if self.restart else STALE

    def reading_advice(self, page_bytes: int) -> str:
        """Return what the description of `evidence_read` says of asking for several pages."""
        if self.uses_scripts:
            most = "three pages" if page_bytes <= _SCRIPT_PAGE_BYTES else "one page"
            return f"Print at most {most} a script, and every page that you ask for: longer output is cut."
        return PARALLEL_READS if self.reads_together else ""


CLIENTS = {
    "claude-code": Client("/mcp reconnect evidence", reads_together=True, repeats_with_roots=True),
    "codex-mcp-client": Client("codex app-server daemon restart", uses_scripts=True, has_sandbox=True),
    "copilot-cli": Client("/mcp reload", reads_together=True),
    "gemini-cli-mcp-client": Client("/mcp reload", reads_together=True),
}


def client_of(session: ServerSession) -> Client:
    """Return a client's habits. One that we do not know gets only the advice that holds everywhere."""
    name = session.client_params.client_info.name if session.client_params else ""
    return CLIENTS.get(name, Client())
