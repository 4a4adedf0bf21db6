"""The folders outside the project that its commands need: interpreters, compilers and their libraries."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from jchatmind_tui.config.folders import user_skill_folders
from jchatmind_tui.config.own_files import read_bytes
from jchatmind_tui.workspace.boundary import is_inside
from jchatmind_tui.workspace.git import repositories_above
from jchatmind_tui.workspace.listing import entries_of
from jchatmind_tui.workspace.shell.variables import with_first_on_path

SYSTEM_FOLDERS = tuple(map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/nix")))
# Only the parts that hold programs: ~/.cargo itself, for one, holds credentials too.
_IN_HOME = (
    ".pyenv .nvm .rustup .cargo/bin .local/bin .local/lib .local/pipx .local/share/pipx .local/share/uv/python "
    ".local/share/uv/tools .local/share/mise .local/share/fnm .asdf .rbenv .sdkman .volta .bun/bin .deno/bin go/bin "
    ".cache/pypoetry/virtualenvs .cache/ms-playwright .local/share/virtualenvs .gradle/jdks .gradle/init.d"
)
# For each package manager: its program, the variable that moves its folder, that folder, and its downloads.
_PACKAGE_MANAGERS = (
    ("cargo", "CARGO_HOME", ".cargo", ("registry", "git")),
    ("java", "MAVEN_USER_HOME", ".m2", ("repository", "wrapper")),
    ("java", "GRADLE_USER_HOME", ".gradle", ("caches", "wrapper")),
    ("go", "GOPATH", "go", ("pkg",)),
    ("pnpm", "PNPM_HOME", ".local/share/pnpm", ("store",)),
    ("bun", "BUN_INSTALL", ".bun", ("install/cache",)),
    ("yarn", "YARN_GLOBAL_FOLDER", ".yarn/berry", ("cache",)),
)
_VARIABLES = (
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "NVM_DIR", "RUSTUP_HOME", "GOROOT", "JAVA_HOME", "MAVEN_HOME"),
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
)
_SIGNS_OF_A_PREFIX = ("pyvenv.cfg", "conda-meta", "lib", "libexec")
_SIGNS_OF_A_PROJECT = (".git", "pyproject.toml", "package.json", "Cargo.toml")
_MAX_CONFIG_BYTES = 1 << 16


def enclosing_repository(root: Path) -> Path | None:
    """The top of the repository of which the project is a subfolder. Never the home folder, or one above it."""
    # An empty `.git` is a placeholder of ours.
    real = (top for top in repositories_above(root) if (top / ".git").is_file() or (top / ".git/HEAD").is_file())
    top = next(real, root)
    return None if top == root or Path.home().resolve().is_relative_to(top) else top


def project_environment(root: Path) -> Path | None:
    """The project's Python virtual environment, or else the nearest one above it in its repository."""
    top = enclosing_repository(root) or root
    folders = (folder for folder in (root, *root.parents) if folder.is_relative_to(top))
    candidates = (folder / name for folder in folders for name in (".venv", "venv"))
    return next((folder for folder in candidates if (folder / "pyvenv.cfg").is_file()), None)


def activated(root: Path, environment: Mapping[str, str]) -> Mapping[str, str]:
    """The variables with the project's virtual environment active, unless another one is."""
    own = project_environment(root)
    if "VIRTUAL_ENV" in environment or not own:
        return environment
    return {**with_first_on_path(environment, own / "bin"), "VIRTUAL_ENV": str(own)}


def package_folders(root: Path, home: Path, environment: Mapping[str, str]) -> tuple[list[Path], list[Path]]:
    """The installed package managers' own folders, and the stores of downloads in those. Some may not exist."""
    own_folders = []
    stores = []
    for program, variable, default, names in _PACKAGE_MANAGERS:
        folder = Path(environment.get(variable, "").partition(os.pathsep)[0] or home / default)
        is_apart = folder.is_absolute() and not folder.is_relative_to(root) and not home.is_relative_to(folder)
        if is_apart and (os.path.isdir(folder) or (shutil.which(program) and not is_inside(folder, SYSTEM_FOLDERS))):
            own_folders.append(folder)
            stores += [folder / name for name in names]
    return own_folders, stores


def toolchains(root: Path, home: Path, environment: Mapping[str, str], more: Iterable[Path] = ()) -> list[Path]:
    """What commands may read of the user's tools and of `more`. Never a folder that holds the project or the home."""
    on_path = [Path(entry) for entry in environment.get("PATH", "").split(os.pathsep) if entry.startswith("/")]
    outside = [folder for folder in dict.fromkeys(on_path) if not folder.is_relative_to(root)]
    found = [home / name for name in _IN_HOME.split()]
    found += [Path(environment[name]) for name in _VARIABLES if environment.get(name, "").startswith("/")]
    found += [folder.parent if _is_prefix(folder, home) else folder for folder in outside]
    for skills in user_skill_folders():
        found += [skills, *_link_targets(skills)]
    for folder in outside:
        found += [_installation_of(program, home) for program in _link_targets(folder)]
    if own := project_environment(root):
        found.append(own.resolve())
    found += [base for folder in found for base in _base_interpreter(folder)]
    found += more
    allowed = [
        path
        for path in dict.fromkeys(found)
        if os.path.exists(path)
        and not path.is_relative_to(root)
        and not any(private.is_relative_to(path.resolve()) for private in (root, home.resolve()))
    ]
    return [path for path in allowed if not is_inside(path.parent, allowed)]


def _link_targets(folder: Path) -> list[Path]:
    """Where the links in a folder lead, unless that is into the system's own folders."""
    if is_inside(folder, SYSTEM_FOLDERS) and "local" not in folder.parts:
        return []
    targets = (Path(os.path.realpath(entry.path)) for entry in entries_of(str(folder)) if entry.is_symlink())
    return [target for target in targets if not is_inside(target, SYSTEM_FOLDERS)]


def _installation_of(program: Path, home: Path) -> Path:
    """The folder that a program was installed with. If there is none, the program itself."""
    if "node_modules" in program.parts:
        return Path(*program.parts[: program.parts.index("node_modules") + 1])
    if _is_prefix(program.parent, home):
        return program.parent.parent
    return program.parent if program.is_relative_to("/opt") and program.parent != Path("/opt") else program


def _is_prefix(folder: Path, home: Path) -> bool:
    """Whether a folder of programs is the `bin` of an installation, whose other folders its programs need."""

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
