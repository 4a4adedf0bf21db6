"""`acp`: the assistant behind an editor, by the Agent Client Protocol."""

import asyncio
import os
import signal
import sys
from contextlib import aclosing, redirect_stdout, suppress
from typing import cast

import acp

from jchatmind_tui.acp.agent import EditorAgent
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.errors import SetupError

_MAX_MESSAGE_BYTES = 50 << 20


def run(launch: Launch) -> None:
    """Serve an editor on stdin and stdout until it disconnects or a signal arrives."""
    if sys.stdin.isatty():
        raise SetupError("An editor starts this, and speaks to it on stdin. docs/integrations.md has the settings.")
    with suppress(asyncio.CancelledError):
        asyncio.run(_serve(launch))


async def _serve(launch: Launch) -> None:
    # The protocol gets a copy of stdout. What a user's tool or its children print goes to stderr.
    with os.fdopen(os.dup(1), "w") as protocol, redirect_stdout(protocol):
        os.dup2(2, 1)
        try:
            reader, writer = await acp.stdio_streams(_MAX_MESSAGE_BYTES)
        except ValueError:
            raise SetupError("stdin and stdout must be pipes, as they are when an editor starts this.") from None
        async with aclosing(EditorAgent(launch)) as agent:
            with redirect_stdout(sys.stderr):
                # The SDK answers "method not found" for the optional methods that the agent lacks.
                serving = acp.run_agent(cast(acp.Agent, agent), writer, reader, observers=[agent.on_message])
                listening = asyncio.create_task(serving)
                for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                    asyncio.get_running_loop().add_signal_handler(number, listening.cancel)
                await listening
