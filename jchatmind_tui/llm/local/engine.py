"""The child process: gets the model, serves it on loopback, and ends when its parent does.

It reads one `EngineConfig` from stdin and writes one `EngineMessage` per line to stdout. llama.cpp logs to stderr.
"""

import asyncio
import os
import sys
import threading
from pathlib import Path

import msgspec

from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import Noticed, Progress
from jchatmind_tui.core.messages import Value
from jchatmind_tui.llm.local.library import DEFAULT_MODEL, obtain


class EngineConfig(Value, frozen=True):
    """The settings that the parent sends to the engine process at its start."""

    model: str
    key: str
    context_window: int
    ca_bundle: str = ""


class EngineMessage(Value, frozen=True):
    """One message from the engine process: progress, a notice, its address or an error."""

    progress: Progress | None = None
    notice: Noticed | None = None
    address: str = ""
    error: str = ""


class _Parent:
    def __init__(self) -> None:
        self._last = EngineMessage()

    def send(self, message: EngineMessage) -> None:
        """Write the message to the parent process, unless it repeats the previous one."""
        if message != self._last:
            self._last = message
            os.write(sys.stdout.fileno(), msgspec.json.encode(message) + b"\n")

    def notify(self, notice: Noticed | Progress) -> None:
        self.send(EngineMessage(notice=notice) if isinstance(notice, Noticed) else EngineMessage(progress=notice))


def _end_with_parent() -> None:
    # The pipe closes however the parent dies, kill -9 included.
    sys.stdin.buffer.read()
    os._exit(0)


def _serve(path: Path, config: EngineConfig, parent: _Parent) -> None:
    """Load the model, serve it on a free local port, tell the parent the address, and block for ever."""
    import xllamacpp

    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise SetupError(f"{path} is not a GGUF file. Give -m a model in that format.")
    parent.notify(Progress("Loading the model"))
    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.n_ctx = config.context_window
    params.n_parallel = 1
    params.use_jinja = True
    if config.model == DEFAULT_MODEL:
        # The publisher's template leaves earlier tool calls out of the prompt.
        params.chat_template = Path(__file__).with_name("template.jinja").read_text("utf-8")
    params.ui = False
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    # The server allows every origin, so without a key any web page could use it.
    params.api_keys = [config.key]
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    server = xllamacpp.Server(params)
    parent.send(EngineMessage(address=server.listening_address))
    threading.Event().wait()


def _threads() -> int:
    """Half of a large machine's processors are second threads of a core, which only slow llama.cpp."""
    processors = os.cpu_count() or 2
    return processors if processors <= 4 else min(processors // 2, 16)


def main() -> None:
    config = msgspec.json.decode(sys.stdin.buffer.readline(), type=EngineConfig)
    parent = _Parent()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        _serve(asyncio.run(obtain(config.model, parent.notify, config.ca_bundle)), config, parent)
    except (SetupError, OSError) as error:
        parent.send(EngineMessage(error=str(error)))
        os._exit(1)


if __name__ == "__main__":
    main()
