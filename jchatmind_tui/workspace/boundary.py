"""Confinement. Every path in the project that a model names passes through here."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from jchatmind_tui.config.folders import SETTINGS_PATHS
from jchatmind_tui.config.own_files import is_in_own_folder
from jchatmind_tui.core.errors import RefusedError, ToolError
from jchatmind_tui.workspace.denied_paths import DeniedPaths

_SECRET_WHOLE_NAMES = (
    r"\.env(\.[^/]*)?|\.envrc|\.netrc|\.npmrc|\.pypirc|\.pgpass|\.git-credentials|\.htpasswd|\.\w+_history"
    r"|\.vault-token|id_(rsa|dsa|ecdsa|ed25519)[^/.]*|\.?(credentials|secrets?)\.(json|ya?ml|toml)"
)
_SECRET_ENDING = r"\.(env|pem|key|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate)"
SECRET_NAME = re.compile(f"{_SECRET_WHOLE_NAMES}|[^/]+{_SECRET_ENDING}")
"""The names, in lower case, that make a file a secret in any folder. All other secrets are below a dot folder."""

_SECRET_PATHS = (
    *(r"\.config/gh/hosts\.yml", r"\.codex/auth\.json", r"\.m2/settings(-security)?\.xml"),
    *(r"\.git/config", r"\.docker/config\.json", r"\.kube/config"),
    *(r"\.ssh/.*", r"\.gnupg/.*", r"\.aws/.*", r"\.password-store/.*", r"\.local/share/keyrings/.*"),
)
_SECRET = re.compile(f"(^|/)({SECRET_NAME.pattern}|{'|'.join(_SECRET_PATHS)})$")
_TEMPLATE = re.compile(r"(^|[./_-])(example|sample|template|dist)(\.env)?$")
PRIVATE_KEY_WORDS = "PRIVATE KEY"
_KEY_HEADER = f"-----BEGIN [A-Z ]*{PRIVATE_KEY_WORDS}( BLOCK)?-----"
# As a file of its own, or else indented or with escaped line breaks, as in YAML and JSON.
_PRIVATE_KEY = re.compile(rf"(?m)^{_KEY_HEADER}\s+[A-Za-z0-9]|{_KEY_HEADER}(\s|\\[rn])*[A-Za-z0-9+/]{{20}}")
MAX_PATH_CHARACTERS = 4096


def has_secret_name(path: str) -> bool:
    spelled = path.casefold()
    return bool(_SECRET.search(spelled)) and not _TEMPLATE.search(spelled)


def holds_private_key(content: str | bytes) -> bool:
    text = content.decode("latin-1") if isinstance(content, bytes) else content
    return PRIVATE_KEY_WORDS in text and bool(_PRIVATE_KEY.search(text))


def is_inside(path: Path, folders: Iterable[Path]) -> bool:
    """Whether a path is one of these folders, or is below one."""
    return any(_below(folder, path) for folder in folders)


def with_parents(paths: Iterable[str]) -> set[str]:
    """These absolute paths, and all the folders above them."""
    found: set[str] = set()
    for path in paths:
        while path not in found:
            found.add(path)
            path = os.path.dirname(path)
    return found


def _below(folder: Path, path: Path) -> str | None:
    """The path from the folder, if it is inside. Path.relative_to takes longer than reading a small file."""
    top = str(folder).rstrip("/") + "/"
    whole = f"{path}/"
    if not whole.startswith(top):
        return None
    return whole[len(top) : -1] or "."


@dataclass(frozen=True)
class Boundary:
    """The folders that tools may use: the project root and any added ones. All are resolved paths."""

    root: Path
    added: tuple[Path, ...] = ()
    denied: DeniedPaths = field(default_factory=DeniedPaths)
    asked: DeniedPaths = field(default_factory=DeniedPaths)
    """The paths of `ask` rules. One that may be read only after a question is treated as a secret."""
    hook_scripts: tuple[Path, ...] = ()
    """The files that the user's hooks run, outside the sandbox."""

    def resolve(self, written: str) -> Path:
        """The real place that a path leads to, with every link followed."""
        path = Path(os.path.realpath(self._absolute(written)))
        # realpath() gives up at a loop of links, and leaves whatever follows the loop unresolved.
        if any(map(os.path.islink, (path, *path.parents))):
            raise ToolError(f"{written} leads through a loop of links, so it is refused.")
        return self._inside(path, written)

    def resolve_entry(self, written: str) -> Path:
        """Like `resolve`, but a final link stands for itself, as moving or deleting it needs."""
        target = self.resolve(written)
        path = self._absolute(written)
        if not path.is_symlink():
            return target
        return self._inside(Path(os.path.realpath(path.parent)) / path.name, written)

    def contains(self, path: Path) -> bool:
        return is_inside(path, (self.root, *self.added))

    def name(self, path: Path) -> str:
        """A path as it is shown: relative to the project root if it is inside, and otherwise absolute."""
        return _below(self.root, path) or str(path)

    def check_writable(self, path: Path) -> None:
        if rule := self.denied.against_writing(path):
            raise DeniedPathError(self.name(path), rule)
        # Case is folded here and below because macOS opens `.GIT` as `.git`.
        in_git = ".git" in self.name(path).casefold().split("/")
        if in_git or path.is_relative_to(os.path.realpath(self.root / ".git")):
            raise ToolError(f"{self.name(path)} is inside .git, which is never written. Nothing was changed.")

    def is_secret(self, path: Path) -> bool:
        return (
            has_secret_name(str(path)) or self._is_link_target(".env", path) or bool(self.asked.against_reading(path))
        )

    def holds_secret(self, path: Path, data: bytes) -> bool:
        """Whether a file with this content is a secret, by its name or by a private key in it."""
        return self.is_secret(path) or holds_private_key(data)

    def is_settings(self, path: Path) -> bool:
        """Whether this product takes settings from the file, or runs it as a hook."""
        named = set(SETTINGS_PATHS) & set(self.name(path).casefold().split("/"))
        is_linked = any(self._is_link_target(name, path) for name in SETTINGS_PATHS)
        return bool(named) or is_linked or path in self.hook_scripts

    def _is_link_target(self, name: str, path: Path) -> bool:
        """Whether the project's entry `name` is a link to `path`, or to a folder above it."""
        link = os.path.join(self.root, name)
        return os.path.islink(link) and path.is_relative_to(os.path.realpath(link))

    def _absolute(self, written: str) -> Path:
        if not os.path.isdir(self.root):
            raise ToolError("The project folder has been moved or deleted. Nothing was done. Tell the user.")
        if "\0" in written or len(written) > MAX_PATH_CHARACTERS:
            raise ToolError("That is not a valid path. Give one relative to the project folder.")
        return self.root / (os.path.expanduser(written) if written.partition("/")[0] == "~" else written)

    def _inside(self, path: Path, written: str) -> Path:
        if not self.contains(path):
            raise OutsideError(f"{written} leads outside the project folder, so it is refused.")
        if is_in_own_folder(path):
            raise OwnFileError(written)
        if rule := self.denied.against_reading(path) or self.denied.against_reading(self._absolute(written)):
            raise DeniedPathError(written, rule)
        return path


class SecretFinder:
    """Applies `Boundary.is_secret` to the files of a folder. Most folders are ruled out by one look at all names."""

    def __init__(self, boundary: Boundary) -> None:
        self._asked = boundary.asked
        self._env_target = os.path.realpath(boundary.root / ".env")
        self._whole_name = re.compile(f"/(?:{_SECRET_WHOLE_NAMES})/")
        self._ending = re.compile(f"{_SECRET_ENDING}/")
        self._folder = re.compile("|".join(map(os.path.dirname, _SECRET_PATHS)))

    def secrets_among(self, folder: str, files: list[os.DirEntry[str]]) -> set[str]:
        """The paths of the secrets among these files of the folder."""
        names = f"/{'/'.join([file.name for file in files])}/".casefold()
        has_such_name = self._whole_name.search(names) or self._ending.search(names)
        is_near_env = f"{folder}/".startswith(f"{self._env_target}/") or os.path.dirname(self._env_target) == folder
        if has_such_name or is_near_env or self._asked or self._folder.search(folder.casefold()):
            return {file.path for file in files if self._is_secret(file.path)}
        return set()

    def _is_secret(self, path: str) -> bool:
        is_env = f"{path}/".startswith(f"{self._env_target}/")
        return has_secret_name(path) or is_env or bool(self._asked.against_reading(path))


class OutsideError(ToolError):
    """A path leads out of the folders that the user allowed."""


class OwnFileError(RefusedError):
    """A path leads to the product's own settings or data."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is one of this assistant's own files, which no tool may open. Leave it to the user.")


class DeniedPathError(RefusedError):
    """A path is covered by one of the user's `deny` rules."""

    def __init__(self, name: str, rule: str) -> None:
        super().__init__(f"The user's deny rule `{rule}` covers {name}. Do not try another way to it.")
