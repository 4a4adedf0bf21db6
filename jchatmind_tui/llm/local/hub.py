"""Downloads from Hugging Face that carry on after an interruption and are checked on arrival."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import httpx

from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.llm.network import client_for, explain


class RefusedDownloadError(SetupError):
    """The hub does not have a repository or a file, or will not give it."""


class RemoteFile(NamedTuple):
    """A file in a Hugging Face repository. `sha256` is empty if the listing has none."""

    name: str
    size: int
    sha256: str


class Repository:
    """A client for one Hugging Face model repository."""

    def __init__(self, name: str, ca_bundle: str = "") -> None:
        self.name = name
        self.site = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
        self._http = client_for(self.site, ca_bundle)
        self._http.follow_redirects = True
        if token := os.environ.get("HF_TOKEN"):
            self._http.headers["Authorization"] = f"Bearer {token}"

    async def files(self) -> list[RemoteFile]:
        """The files at the top level of the repository."""
        try:
            response = await self._http.get(f"{self.site}/api/models/{self.name}/tree/main")
            listed = response.raise_for_status().json()
        except httpx.HTTPError as error:
            raise self._download_error(error) from error
        return [
            RemoteFile(item["path"], item["size"], item.get("lfs", {}).get("oid", ""))
            for item in listed
            if item["type"] == "file" and "/" not in item["path"]
        ]

    async def download(self, file: RemoteFile, folder: Path, report: Callable[[int], None]) -> None:
        """Download a file, or resume it, and verify it. `report` gets the number of bytes on disk."""
        target = folder / file.name
        partial = folder / f"{file.name}.part"
        if target.exists():
            return
        partial.touch()
        try:
            if partial.stat().st_size < file.size:
                await self._fetch_rest(file, partial, report)
        except httpx.HTTPError as error:
            raise self._download_error(error) from error
        with partial.open("rb") as stream:
            intact = not file.sha256 or hashlib.file_digest(stream, "sha256").hexdigest() == file.sha256
        if not intact or partial.stat().st_size != file.size:
            partial.unlink()
            raise SetupError(f"{file.name} arrived damaged, and will be fetched anew at the next start.")
        partial.rename(target)

    async def _fetch_rest(self, file: RemoteFile, partial: Path, report: Callable[[int], None]) -> None:
        """Download what `partial` still lacks, or the whole file again if the server cannot resume."""
        url = f"{self.site}/{self.name}/resolve/main/{file.name}"
        have = partial.stat().st_size
        async with self._http.stream("GET", url, headers={"Range": f"bytes={have}-"} if have else {}) as response:
            resumed = response.raise_for_status().status_code == httpx.codes.PARTIAL_CONTENT
            with partial.open("ab" if resumed else "wb") as stream:
                async for chunk in response.aiter_bytes():
                    stream.write(chunk)
                    report(stream.tell())

    def _download_error(self, error: httpx.HTTPError) -> SetupError:
        if isinstance(error, httpx.HTTPStatusError):
            kind = RefusedDownloadError if error.response.status_code in (401, 403, 404) else SetupError
            return kind(
                f"{self.site} answered {error.response.status_code} for {self.name}. "
                "Check the name; a gated model needs HF_TOKEN."
            )
        return SetupError(
            f"Could not download {self.name} from {self.site}: {explain(error)}. "
            "What has arrived is kept. HF_ENDPOINT can name a mirror."
        )
