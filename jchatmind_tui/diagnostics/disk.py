"""What a language server has read from the disk, so that it can be told when that changes."""

import os
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from jchatmind_tui.diagnostics.catalogue import ServerSpec
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.listing import walk
from jchatmind_tui.workspace.signatures import Signature, signature_of

_MAX_ENTRIES = 200_000
_PACKAGE_FOLDERS = (
    ".venv/lib/*/site-packages",
    "venv/lib/*/site-packages",
    "node_modules/.*lock*",
    "node_modules/@types",
)

Signatures = dict[str, Signature | None]


class DiskState(NamedTuple):
    """The signatures of the files that one server depends on, by path."""

    sources: Signatures
    setup: Signatures
    """Its settings and the installed packages. Not every server notices when those change."""


def list_project(boundary: Boundary) -> list[str]:
    """The paths in the project that are not ignored."""
    return [entry.path for entry in islice(walk(boundary, boundary.root), _MAX_ENTRIES)]


def disk_state(paths: list[str], spec: ServerSpec, folder: Path, hidden: Collection[Path]) -> DiskState:
    """The state of those `paths` that matter to a server. The sandbox must go on hiding the `hidden` ones."""
    extensions = tuple(spec.languages)
    names = tuple(f"/{name}" for name in (*spec.markers, *spec.settings))
    setup = [path for path in paths if path.endswith(names)]
    setup += [str(found) for pattern in _PACKAGE_FOLDERS for found in folder.glob(pattern)]
    for environment in filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX"))):
        setup += map(str, Path(environment).glob("lib/*/site-packages"))
    setup += [str(path) for path in hidden if not path.is_dir()]
    return DiskState(
        sources={path: signature_of(path) for path in paths if path.endswith(extensions)},
        setup={path: signature_of(path) for path in setup},
    )
