"""Running the agent from Python."""

import asyncio
import os
from collections.abc import Iterable
from contextlib import aclosing
from pathlib import Path
from typing import Any

from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.proposals import deny_unattended
from jchatmind_tui.runtime.result import Result
from jchatmind_tui.runtime.runtime import Runtime
from jchatmind_tui.runtime.session import Session
from jchatmind_tui.store.catalogue import ConversationChoice
from jchatmind_tui.tools.definition import Tool
from jchatmind_tui.tools.images import load_users_image

__all__ = ["Result", "run"]


async def run(
    prompt: str,
    *,
    folder: str | os.PathLike[str] = ".",
    session: str | None = None,
    tools: Iterable[Tool] = (),
    images: Iterable[str | os.PathLike[str]] = (),
    trust: bool = False,
    **settings: Any,
) -> Result:
    """Run one turn, as `-p` does. Any setting may be given by its name, such as `model` or `mode`.

    Unlike with `-p`, `@file` in the prompt attaches nothing.
    """
    launch = Launch(Path(folder).resolve(), settings, os.environ, trust)
    if not launch.root.is_dir():
        raise SetupError(f"{launch.root} is not a folder. Give the project's as `folder`.")
    pictures = [await asyncio.to_thread(load_users_image, file) for file in images]
    runtime = await Runtime.open(launch, ConversationChoice(name=session), deny_unattended)
    async with aclosing(Session(runtime)) as opened:
        runtime.extensions.own += tools
        return await opened.submit(runtime.log.images.attach(pictures, prompt)).result()
