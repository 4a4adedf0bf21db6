"""The user's settings for git and for package managers. Commands get their mirrors, and not their passwords."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from jchatmind_tui.config.own_files import read_bytes
from jchatmind_tui.workspace.git import run_git
from jchatmind_tui.workspace.shell.variables import PASSWORD_IN_URL

_IN_HOME = (
    ".npmrc .yarnrc .yarnrc.yml .bunfig.toml .pip/pip.conf .pydistutils.cfg .condarc .gemrc .cargo/config "
    ".cargo/config.toml .m2/settings.xml .m2/toolchains.xml .gradle/gradle.properties .gradle/init.gradle "
    ".gradle/init.gradle.kts .tool-versions .python-version"
)
_IN_CONFIG_HOME = (
    "git/ignore git/attributes pip/pip.conf uv/uv.toml pypoetry/config.toml pnpm/rc go/env mise/config.toml"
)
_VARIABLES = ("PIP_CONFIG_FILE", "UV_CONFIG_FILE", "NPM_CONFIG_USERCONFIG", "npm_config_userconfig", "GOENV")
_MAX_BYTES = 1 << 20
_SECRET_NAME = r"(?:auth|authident|token|password|passwd|passphrase|pass|secret|key|extraheader)"
_SECRET_LINE = re.compile(
    rf"""^[^=\n#]*{_SECRET_NAME}["']?[ \t]*(?:=|:[ \t]|[ \t]["']).*$""", re.IGNORECASE | re.MULTILINE
)
# The user's own proxy cannot be reached from the sandbox. Ours takes its place.
_PROXY_LINE = re.compile(
    r"^[ \t]*(?:systemProp\.https?\.proxy\w+|(?:https?-?)?proxy)\b.*$", re.IGNORECASE | re.MULTILINE
)
_SECRET_ELEMENT = re.compile(
    r"<(servers|proxies|[\w.-]*(?:password|passphrase|token|secret|key))>.*?</\1>", re.I | re.S
)
_LOCAL_MIRROR = re.compile(r"""(?:file://|find-links[ \t]*=[ \t]*)(/[^\s"'<,]+)""")
_LOOPBACK_MIRROR = re.compile(r"https?://(?:localhost|127\.0\.0\.1):(\d{1,5})")


def user_configs(root: Path, home: Path, environment: Mapping[str, str]) -> list[Path]:
    """The user's configuration files that exist, outside the project."""
    config_home = Path(environment.get("XDG_CONFIG_HOME") or home / ".config")
    paths = [home / name for name in _IN_HOME.split()]
    paths += [config_home / name for name in _IN_CONFIG_HOME.split()]
    paths += [Path(environment[name]) for name in _VARIABLES if environment.get(name, "").startswith("/")]
    paths += _git_configs(root)
    return [path for path in dict.fromkeys(paths) if path.is_file() and not path.is_relative_to(root)]


def read_config(path: Path) -> str:
    """The text of a configuration file, or an empty string if it cannot be read."""
    try:
        return os.fsdecode(read_bytes(path, _MAX_BYTES))
    except OSError:
        return ""


def cleaned_text(path: Path) -> str:
    """The text of a configuration file, without its passwords, tokens and proxy."""
    text = PASSWORD_IN_URL.sub("", read_config(path))
    if path.suffix == ".xml":
        return _SECRET_ELEMENT.sub("", text)
    if path.name.endswith(("ignore", "ignore_global", "attributes")):
        return text
    return _PROXY_LINE.sub("", _SECRET_LINE.sub("", text))


def local_mirrors(texts: Iterable[str]) -> list[Path]:
    """The folders that these settings name as sources of packages."""
    folders = [Path(path) for text in texts for path in _LOCAL_MIRROR.findall(text)]
    # The links of a Python index lead to files beside it.
    return [folder.parent if folder.name == "simple" else folder for folder in folders]


def loopback_mirrors(texts: Iterable[str]) -> set[int]:
    """The ports on this machine that these settings name as sources of packages."""
    return {int(port) for text in texts for port in _LOOPBACK_MIRROR.findall(text)}


def _git_configs(root: Path) -> list[Path]:
    """The files of the user's own git settings, and the lists of ignored files and attributes that those name."""
    fields = run_git(root, root, "config", "--list", "--show-scope", "--show-origin", "--null").split("\0")
    paths = []
    for scope, origin, setting in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        name, _, value = setting.partition("\n")
        if scope == "global":
            paths.append(Path(origin.removeprefix("file:")))
            if name in ("core.excludesfile", "core.attributesfile"):
                paths.append(Path(os.path.expanduser(value)))
    return [Path(os.path.normpath(path)) for path in paths if path.is_absolute()]
