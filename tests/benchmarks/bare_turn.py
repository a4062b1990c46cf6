"""The baseline stage: one SDK turn with no tools. Its arguments are a Copilot home and the model's address."""

import asyncio
import os
import sys

from copilot import CopilotClient, PermissionHandler


async def main(home, url):
    async with CopilotClient(
        mode="empty", base_directory=home, env=dict(os.environ), use_logged_in_user=False
    ) as client:
        session = await client.create_session(
            model="scripted",
            provider={"type": "openai", "base_url": url},
            available_tools=["custom:*"],
            on_permission_request=PermissionHandler.approve_all,
        )
        assert await session.send_and_wait("Answer.")


asyncio.run(main(*sys.argv[1:]))
