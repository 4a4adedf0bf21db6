"""The environment variables of a command."""

import os
import re
from collections.abc import Mapping

PASSWORD_IN_URL = re.compile(r"(?<=://)[^/\s@]+@")
_SECRET_WORD = re.compile(
    r"(KEYS?|TOKENS?|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|AUTH|AUTHORIZATION|COOKIES?)(_|\d|$)"
    r"|(^|_)(PASS|PAT)(_|$)|_PWD$"
)
# A name with such an ending tells about a secret, and is not one.
_HARMLESS_ENDING = re.compile(r"_(PATH|FILE|DIR|HOME|SOCK|NAME|HOST|PORT|TYPE|MODE|METHOD|PROVIDER|LAYOUT|LIMIT)$")
_HARMLESS_VALUE = re.compile(r"|true|false|yes|no|on|off|none", re.IGNORECASE)
_COUNT = re.compile(r"\w*(TOKENS?|KEYS?)\w*=\d{1,7}")
_GIT_SETTING = re.compile(r"GIT_CONFIG_(KEY|VALUE)_(\d+)")
_PROXY_VARIABLE = re.compile(r"(npm_config_|yarn_|pip_)?(https?|all|ftp|no)?_?proxy", re.IGNORECASE)
_NO_EDITOR = "echo 'No editor can open here. Give the message with -m, or use --no-edit or GIT_EDITOR=true.' >&2; false"


def without_secrets(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables that are no secrets. A URL is kept without its password, so that a mirror is still used."""
    kept = {}
    for name, value in variables.items():
        if setting := _GIT_SETTING.fullmatch(name):
            # Git refuses to start if one of these is missing.
            is_header = variables.get(f"GIT_CONFIG_KEY_{setting[2]}", "").lower().endswith(".extraheader")
            kept[name] = "" if is_header and setting[1] == "VALUE" else PASSWORD_IN_URL.sub("", value)
        elif not _is_secret(name.upper(), value):
            kept[name] = PASSWORD_IN_URL.sub("", value)
    return kept


def through_proxy(variables: Mapping[str, str], port: int) -> dict[str, str]:
    """The variables, with the user's proxy replaced by ours on this loopback port."""
    changed = {name: value for name, value in variables.items() if not _PROXY_VARIABLE.fullmatch(name)}
    for name in ("http_proxy", "https_proxy"):
        changed[name] = changed[name.upper()] = f"http://127.0.0.1:{port}"
    changed["no_proxy"] = changed["NO_PROXY"] = "localhost,127.0.0.1,::1,0.0.0.0,.localhost"
    changed["NODE_USE_ENV_PROXY"] = "1"
    # Not JAVA_TOOL_OPTIONS, of which every Java program would print a notice.
    properties = [f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}" for scheme in ("http", "https")]
    properties.append("-Daether.connector.http.useSystemProperties=true")
    for name in ("MAVEN_OPTS", "GRADLE_OPTS"):
        changed[name] = " ".join([variables.get(name, ""), *properties]).strip()
    return changed


def without_an_editor(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables, with git told to fail at once where it would wait for an editor. A command can override that."""
    count = variables.get("GIT_CONFIG_COUNT", "")
    index = int(count) if count.isdecimal() else 0
    changed = {name: value for name, value in variables.items() if name != "GIT_EDITOR"}
    changed[f"GIT_CONFIG_KEY_{index}"] = "core.editor"
    changed[f"GIT_CONFIG_VALUE_{index}"] = _NO_EDITOR
    changed["GIT_CONFIG_COUNT"] = str(index + 1)
    return changed


def with_first_on_path(variables: Mapping[str, str], folder: os.PathLike[str]) -> dict[str, str]:
    return {**variables, "PATH": f"{folder}{os.pathsep}{variables.get('PATH', os.defpath)}"}


def _is_secret(name: str, value: str) -> bool:
    if name.startswith("JCHAT_"):
        return True
    is_harmless = (
        _HARMLESS_ENDING.search(name) or _HARMLESS_VALUE.fullmatch(value) or _COUNT.fullmatch(f"{name}={value}")
    )
    return bool(_SECRET_WORD.search(name)) and not is_harmless
