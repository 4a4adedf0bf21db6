"""From the name that the user gave to a GGUF file on disk."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from jchatmind_tui.config.folders import cache_folder
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import Noticed, Progress
from jchatmind_tui.llm.local.hub import RefusedDownloadError, RemoteFile, Repository

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"
READY_MADE = "ggml-org/SmolLM3-3B-GGUF"
"""The default model as llama.cpp's makers have converted it."""
_CONVERTED_SHARE = 0.32
_HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?:[:/](?P<file>\w[\w.-]*))?")
_PREFERRED = ("q4_k_m", "q4_0", "")

Notify = Callable[[Noticed | Progress], None]


async def obtain(name: str, notify: Notify, ca_bundle: str = "") -> Path:
    """The path of a model's GGUF file, which is downloaded first if needed.

    `name` is a file, `OWNER/REPO`, or `OWNER/REPO:PART`, where PART picks one of its GGUF files.
    """
    path = Path(name).expanduser()
    if path.is_file():
        return path
    match = _HUB_NAME.fullmatch(name)
    if not match or match["repository"].endswith(".gguf"):
        raise SetupError(f"There is no file {name}. Give -m a GGUF file, or a Hugging Face OWNER/REPO.")
    folder = cache_folder() / "models" / re.sub("[/:]", "--", name)
    target = folder / "model.gguf"
    downloads = folder / "downloads"
    notify(Progress("Waiting for the model's files"))
    with FileLock(folder / "lock"):
        if not target.exists():
            downloads.mkdir(exist_ok=True)
            source = READY_MADE if name == DEFAULT_MODEL else match["repository"]
            try:
                await _download_gguf(Repository(source, ca_bundle), match["file"] or "", downloads, target, notify)
            except RefusedDownloadError:
                if name != DEFAULT_MODEL:
                    raise
                await _download_and_convert(Repository(name, ca_bundle), downloads, target, notify)
        shutil.rmtree(downloads, ignore_errors=True)
    return target


async def _download_gguf(repository: Repository, part: str, downloads: Path, target: Path, notify: Notify) -> None:
    file = _choose(await repository.files(), part, f"{repository.name}:{part}" if part else repository.name)
    await _download(repository, [file], downloads, notify, spare=0)
    (downloads / file.name).rename(target)


def _choose(files: list[RemoteFile], part: str, name: str) -> RemoteFile:
    """The unsplit GGUF model with the shortest name that contains `part`, or else a preferred quantisation."""
    whole = [f for f in files if f.name.endswith(".gguf") and not re.search(r"mmproj|-of-\d+", f.name)]
    for wanted in [part.lower()] if part else _PREFERRED:
        if found := [file for file in whole if wanted in file.name.lower()]:
            return min(found, key=lambda file: len(file.name))
    offered = ", ".join(file.name for file in whole) or "none"
    raise RefusedDownloadError(f"{name} names no GGUF file. That repository has: {offered}.")


async def _download_and_convert(repository: Repository, downloads: Path, target: Path, notify: Notify) -> None:
    from jchatmind_tui.llm.local.convert import convert

    files = [file for file in await repository.files() if file.name.endswith((".json", ".safetensors"))]
    spare = int(sum(file.size for file in files) * _CONVERTED_SHARE)
    await _download(repository, files, downloads, notify, spare=spare)
    convert(downloads, target, lambda fraction: notify(Progress("Converting the model", round(fraction, 2))))


async def _download(repository: Repository, files: list[RemoteFile], to: Path, notify: Notify, spare: int) -> None:
    """Download the files with progress, after checking that the disk has room for them and `spare` more bytes."""
    total = sum(file.size for file in files)
    names = {file.name for file in files}
    arrived_before = sum(path.stat().st_size for path in to.iterdir() if path.name.removesuffix(".part") in names)
    needed = total + spare - arrived_before
    free = shutil.disk_usage(to).free
    if needed > free:
        raise SetupError(
            f"{repository.name} needs {_format_size(needed)} of disk in {to}, and {_format_size(free)} is free. "
            "Make room, or point XDG_CACHE_HOME at a larger disk."
        )
    host = urlsplit(repository.site).netloc
    notify(Noticed("local_download", {"model": repository.name, "host": host, "size": _format_size(total)}))
    done = 0

    def report(arrived: int) -> None:
        notify(Progress(f"Downloading {_format_size(total)}", round((done + arrived) / total, 3)))

    for file in files:
        await repository.download(file, to, report)
        done += file.size


def _format_size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
