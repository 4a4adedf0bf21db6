"""The app's words in the user's language.

English is written in place, and is its own key. A catalogue's key may hold `{}` for the parts that
vary, so text that was put together elsewhere, or stored long ago, is translated as it is shown.
"""

import re
import tomllib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

_MAX_TRANSLATED_CHARS = 2000
_exact: dict[str, str] = {}
_patterns: list[tuple[re.Pattern[str], str]] = []


def catalogue(language: str) -> dict[str, str]:
    """The translations for a language, keyed by their English text."""
    files = sorted(Path(__file__).with_name("locales").joinpath(language).glob("*.toml"))
    return {english: text for file in files for english, text in tomllib.loads(file.read_text("utf-8")).items()}


def speak(setting: str, environment: Mapping[str, str]) -> None:
    """Set the language of `tr`. The setting "auto" follows the locale."""
    locale = next(filter(None, map(environment.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    _exact.clear()
    _exact.update(catalogue("zh") if (locale if setting == "auto" else setting).startswith("zh") else {})
    # Longer keys are more specific, so they are tried first.
    keys = sorted((key for key in _exact if "{}" in key), key=len, reverse=True)
    _patterns[:] = [(re.compile(re.escape(key).replace(r"\{\}", "(.*?)"), re.DOTALL), _exact[key]) for key in keys]
    tr.cache_clear()


@lru_cache(1024)
def tr(text: str) -> str:
    """Translate the app's own text, or return it unchanged. Never pass bare text from a user, model or file."""
    if text in _exact or len(text) > _MAX_TRANSLATED_CHARS:
        return _exact.get(text, text)
    for pattern, translation in _patterns:
        if match := pattern.fullmatch(text):
            return translation.format(*match.groups())
    return "\n".join(map(tr, text.split("\n"))) if "\n" in text else text
