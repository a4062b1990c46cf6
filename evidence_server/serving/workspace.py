"""Following an MCP client to the folder that it works in, by the roots that it offers."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.request import url2pathname

import anyio
from mcp import MCPError, types
from mcp.server.session import ServerSession

from evidence_server import platforms
from evidence_server.capturing.options import SourceOptions

# How long a client has to name its roots: ample at first, and brief once it has failed to.
_WAIT_SECONDS = 2.0
_WAIT_AFTER_FAILURE_SECONDS = 0.2


class Workspace:
    """The source that a capture would have now. `options` are the launch's, with the folder that the client is in."""

    def __init__(self, options: SourceOptions) -> None:
        self.options = options
        self._follows_roots = options.repo is None
        self._wait = _WAIT_SECONDS

    async def follow(self, session: ServerSession) -> None:
        """Ask the client for its roots, unless `--repo` was given. Without an answer the folder stays as it was."""
        offers_roots = session.client_capabilities and session.client_capabilities.roots is not None
        if not (self._follows_roots and offers_roots and session.can_send_request):
            return
        wait, self._wait = self._wait, _WAIT_AFTER_FAILURE_SECONDS
        with anyio.move_on_after(wait), suppress(MCPError, ValueError, OSError):
            answer = await session.send_request(types.ListRootsRequest(), types.ListRootsResult)
            self.options = replace(self.options, repo=_folder_among(answer.roots))
            self._wait = _WAIT_SECONDS


def _folder_among(roots: list[types.Root]) -> Path | None:
    """Return the first root, or None for the current folder if a root holds that."""
    named = [Path(url2pathname(root.uri.path or "")) for root in roots]
    # A client outside our container names folders that do not exist here.
    folders = [folder.resolve() for folder in named if folder.is_dir()]
    if not folders or any(platforms.path_inside(folder, Path.cwd()) for folder in folders):
        return None
    return folders[0]
