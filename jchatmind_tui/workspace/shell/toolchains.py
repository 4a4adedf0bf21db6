"""The folders outside the project that its commands need: interpreters, compilers and their libraries."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from jchatmind_tui.config.own_files import read_bytes

# Only the parts that hold programs: ~/.cargo itself, for one, holds credentials too.
_IN_HOME = (
    ".pyenv .nvm .rustup .cargo/bin .cargo/registry .cargo/git .local/bin .local/lib .local/pipx .local/share/pipx "
    ".local/share/uv/python .local/share/uv/tools .local/share/mise .local/share/fnm .asdf .rbenv .sdkman .volta "
    ".bun/bin .deno/bin go/bin go/pkg/mod .m2/repository .cache/pypoetry/virtualenvs .local/share/virtualenvs"
)
_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "NVM_DIR", "RUSTUP_HOME", "GOROOT", "JAVA_HOME")
_SIGNS_OF_A_PREFIX = ("pyvenv.cfg", "conda-meta", "lib", "libexec")
_SIGNS_OF_A_PROJECT = (".git", "pyproject.toml", "package.json", "Cargo.toml")
_MAX_CONFIG_BYTES = 1 << 16
_RUNS_PYTHON = re.compile(r"\s*(cd [\w./-]+ *&& *)?(\w+=[\w.,:/-]* +)*(python[\d.]*|pip[\d.]*|pytest)( |$)")


def project_environment(root: Path) -> Path | None:
    return next((folder for name in (".venv", "venv") if ((folder := root / name) / "pyvenv.cfg").is_file()), None)


def activated(root: Path, environment: Mapping[str, str]) -> Mapping[str, str]:
    if "VIRTUAL_ENV" in environment or not (own := project_environment(root)):
        return environment
    return {**environment, "VIRTUAL_ENV": str(own), "PATH": f"{own}/bin:{environment.get('PATH', os.defpath)}"}


def unconfined_environment(root: Path, command: str) -> Mapping[str, str]:
    """Activated only for Python's own programs, since a sandboxed command could have put a `git` there."""
    return activated(root, os.environ) if _RUNS_PYTHON.match(command) else os.environ


def toolchains(root: Path, home: Path, environment: Mapping[str, str]) -> list[Path]:
    """Never the home folder, nor one that holds the project, whatever PATH says."""
    on_path = [Path(entry) for entry in environment.get("PATH", "").split(os.pathsep) if entry.startswith("/")]
    outside = [folder for folder in on_path if not folder.is_relative_to(root)]
    found = [home / name for name in _IN_HOME.split()]
    found += [Path(environment[name]) for name in _VARIABLES if environment.get(name, "").startswith("/")]
    found += [folder.parent if _is_prefix(folder, home) else folder for folder in outside]
    found += [place.resolve() for place in [project_environment(root)] if place]
    found += [base for folder in found for base in _base_interpreter(folder)]
    return [
        folder
        for folder in dict.fromkeys(found)
        if os.path.isdir(folder)
        and not folder.is_relative_to(root)
        and not any(private.is_relative_to(folder.resolve()) for private in (root, home.resolve()))
    ]


def _is_prefix(folder: Path, home: Path) -> bool:
    """Whether a folder on PATH is the `bin` of an installation, whose other folders its programs need."""

    def has(names: tuple[str, ...]) -> bool:
        return any(os.path.exists(folder.parent / name) for name in names)

    shared = folder.parent in (Path("/"), home, home / ".local")
    return not shared and has(_SIGNS_OF_A_PREFIX) and not has(_SIGNS_OF_A_PROJECT)


def _base_interpreter(environment: Path) -> Iterator[Path]:
    """A project can write anything in its pyvenv.cfg, so what that names must really be a Python."""
    try:
        config = os.fsdecode(read_bytes(environment / "pyvenv.cfg", _MAX_CONFIG_BYTES))
    except OSError:
        return
    named = re.search(r"^home *= *(/.*)", config, re.MULTILINE)
    if named and any((prefix := Path(named[1].strip()).parent).glob("lib/python3*/os.py")):
        yield from (prefix, prefix.resolve())
