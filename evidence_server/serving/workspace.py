"""Following an MCP client to the folder that it works in, by the roots that it offers."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.request import url2pathname

import anyio
from mcp import MCPError, types
from mcp.server.session import ServerSession
from pydantic import ValidationError

from evidence_server import platforms
from evidence_server.capturing.options import SourceOptions
from evidence_server.serving.clients import client_of

# How long a client has to name its roots: ample at first, and brief once it has failed to.
_WAIT_SECONDS = 2.0
_WAIT_AFTER_FAILURE_SECONDS = 0.2
_QUESTION = "roots"


class Workspace:
    """The source that a capture would have now. `options` are the launch's, with the folder that the client is in."""

    def __init__(self, options: SourceOptions) -> None:
        self.options = options
        self._follows_roots = options.repo is None
        self._wait = _WAIT_SECONDS

    async def follow(
        self, session: ServerSession, request: types.InputResponseRequestParams
    ) -> types.InputRequiredResult | None:
        """Learn the client's roots, unless `--repo` was given. Without an answer the folder stays as it was.

        In the stateless protocol a server sends no requests. There this returns a question to send in place of the
        result, and the client repeats its request with the answer.
        """
        offers_roots = session.client_capabilities and session.client_capabilities.roots is not None
        if not (self._follows_roots and offers_roots):
            return None
        answer = (request.input_responses or {}).get(_QUESTION)
        if session.can_send_request:
            answer = await self._ask(session)
        elif request.request_state is None and client_of(session).repeats_with_roots:
            return types.InputRequiredResult(
                input_requests={_QUESTION: types.ListRootsRequest()}, request_state=_QUESTION
            )
        if isinstance(answer, types.ListRootsResult):
            self.options = replace(self.options, repo=_folder_among(answer.roots))
        return None

    async def _ask(self, session: ServerSession) -> types.ListRootsResult | None:
        answer = None
        with anyio.move_on_after(self._wait), suppress(MCPError, ValidationError):
            answer = await session.send_request(types.ListRootsRequest(), types.ListRootsResult)
        self._wait = _WAIT_SECONDS if answer else _WAIT_AFTER_FAILURE_SECONDS
        return answer


def _folder_among(roots: list[types.Root]) -> Path | None:
    """Return the first root, or None for the current folder if a root holds that."""
    named = [Path(url2pathname(root.uri.path or "")) for root in roots]
    # A client outside our container names folders that do not exist here.
    folders = [folder.resolve() for folder in named if os.path.isdir(folder)]
    if not folders or any(platforms.path_inside(folder, Path.cwd()) for folder in folders):
        return None
    return folders[0]
