"""The embedded model as the loop sees it: a model that takes a while to get ready."""

import asyncio
import contextlib
import secrets
import sys
from collections.abc import Callable
from pathlib import PurePath

import msgspec

from jchatmind_tui.config.endpoint import Endpoint
from jchatmind_tui.config.folders import cache_folder
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import Progress, RequestFailed
from jchatmind_tui.core.messages import Prompt
from jchatmind_tui.core.model import Model, ModelFacts, ModelStream
from jchatmind_tui.llm.local.engine import EngineConfig, EngineMessage
from jchatmind_tui.llm.local.library import Notify

CONTEXT_WINDOW = 8192
TEMPERATURE = 0.1


def short_name(model: str) -> str:
    """A model's name without its folder, owner or `.gguf` suffix."""
    return PurePath(model).name.removesuffix(".gguf")


class LocalModel:
    """The embedded model, served by a llama.cpp child process that starts on first use."""

    def __init__(
        self, endpoint: Endpoint, context_window: int, connect: Callable[[Endpoint], Model], notify: Notify
    ) -> None:
        """`endpoint.model` says what to run. Its address and key are filled in once it runs."""
        self._endpoint = endpoint
        self._connect = connect
        self._notify = notify
        self._config = EngineConfig(endpoint.model, secrets.token_urlsafe(24), context_window, endpoint.ca_bundle)
        self._process: asyncio.subprocess.Process | None = None
        self._starting: asyncio.Task[Model | RequestFailed] | None = None
        self._served: Model | None = None

    async def ready(self) -> Model | RequestFailed:
        """The running model, or why it failed to start. Starts the engine if it is not running."""
        ended = self._process is None or self._process.returncode is not None
        if self._starting is None or (self._starting.done() and ended):
            self._starting = asyncio.create_task(self._start())
        # Esc ends the wait, not the download.
        return await asyncio.shield(self._starting)

    async def discover(self) -> ModelFacts:
        return ModelFacts(self._config.context_window)

    async def stream(self, prompt: Prompt) -> ModelStream:
        model = await self.ready()
        if isinstance(model, RequestFailed):
            yield model
            return
        async with contextlib.aclosing(model.stream(prompt)) as events:
            async for event in events:
                yield event

    async def aclose(self) -> None:
        if self._starting:
            self._starting.cancel()
        await self._stop()

    async def _stop(self) -> None:
        if self._served:
            await self._served.aclose()
        if self._process and self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                self._process.kill()
            await self._process.wait()

    async def _start(self) -> Model | RequestFailed:
        """Stop any running engine and start a new one. Return a client for it, or the failure."""
        await self._stop()
        try:
            address = await self._run_engine()
        except (SetupError, OSError) as error:
            await self._stop()
            return RequestFailed("local", str(error))
        finally:
            self._notify(Progress(""))
        served = {
            "base_url": f"{address}/v1",
            "api_key": self._config.key,
            "model": short_name(self._config.model),
        }
        self._served = self._connect(msgspec.structs.replace(self._endpoint, **served))
        return self._served

    async def _run_engine(self) -> str:
        """Start the engine's process, pass on its progress, and return its address once it is serving."""
        log = cache_folder() / "engine.log"
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("wb") as stderr:
            self._process = process = await asyncio.create_subprocess_exec(
                # -P: a module in the project's folder must not stand in for one of ours.
                *(sys.executable, "-P", "-m", "jchatmind_tui.llm.local.engine"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=stderr,
                start_new_session=True,
            )
        assert process.stdin and process.stdout
        process.stdin.write(msgspec.json.encode(self._config) + b"\n")
        async for line in process.stdout:
            message = msgspec.json.decode(line, type=EngineMessage)
            if message.address:
                return message.address
            if message.error:
                raise SetupError(message.error)
            if notice := message.notice or message.progress:
                self._notify(notice)
        raise SetupError(f"llama.cpp stopped before it had loaded the model. Its log is {log}.")
