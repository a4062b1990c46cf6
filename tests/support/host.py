"""A host program with its own Copilot client."""

import asyncio
import os

from evidence_bridge import session_options


def in_own_session(model, tmp_path, tools, repo=None, **options):
    """One turn of a host's own client. Returns the types of the events that its own callback got."""
    from copilot import CopilotClient, PermissionHandler

    seen = []

    async def converse():
        home = str(tmp_path / "own")
        client = CopilotClient(mode="empty", base_directory=home, env=dict(os.environ), use_logged_in_user=False)
        async with client:
            session = await client.create_session(
                model="scripted",
                provider={"type": "openai", "base_url": model.url} | options,
                available_tools=["custom:*"],
                on_permission_request=PermissionHandler.approve_all,
                **session_options(tools, on_event=lambda event: seen.append(event.type.value), repo=repo),
            )
            await session.send_and_wait("go")
            process = client._cli_process
        process.stdout.close()  # the SDK leaves them open, and warnings are errors here
        process.stderr.close()

    asyncio.run(converse())
    return seen
