"""The app's words in the user's language.

English is written in place, and is its own key. Text is translated as it is shown, so what is stored or sent to the
model stays English. A key is a whole message or one sentence of it, with `{}` for each part that varies.

The translation says what each part is:

    {}      Text from a user, a model or a file. It is kept as it is.
    {:n}    A figure, such as 1,200 or 45%. Other text does not match.
    {:tr}   The app's own text, such as a reason. It is translated too.

Numbers reorder the parts, as in `{1:tr}`.
"""

import re
import tomllib
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

_MAX_TRANSLATED_CHARS = 2000
_MAX_NESTING = 6
_FIELD = re.compile(r"\{(\d?)(?::(n|tr))?\}")
_SENTENCE = re.compile(r"(.*?(?:[.?](?= )|(?=\n)|\Z))(\s*)")
_END_OF_SENTENCE = r"(?=\n|\Z|(?<=[.?\]]) )"
# The first full stop of "1. intro.md" ends no sentence.
_NOT_INSIDE_A_NAME = r"(?! \S+\.\w)"
_language = "en"


class _Key(NamedTuple):
    """A key of the catalogue, with two of its fixed pieces. They rule out most texts before a pattern is compiled."""

    english: str
    first_piece: str
    longest_piece: str


@cache
def catalogue(language: str) -> dict[str, str]:
    """The translations for a language, keyed by their English text."""
    files = sorted(Path(__file__).with_name("locales").joinpath(language).glob("*.toml"))
    return {english: text for file in files for english, text in tomllib.loads(file.read_text("utf-8")).items()}


def speak(setting: str, environment: Mapping[str, str]) -> None:
    """Set the language of `tr`. The setting "auto" follows the locale."""
    global _language
    locale = next(filter(None, map(environment.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    wanted = locale if setting == "auto" else setting
    _language = "zh" if wanted.startswith("zh") else "en"


def tr(text: str) -> str:
    """Translate the app's own text. Unknown sentences stay. Never pass bare text from a user, model or file."""
    if _language == "en":
        return text
    return _translate(text[:_MAX_TRANSLATED_CHARS], _language, 0) + text[_MAX_TRANSLATED_CHARS:]


@lru_cache(2048)
def _translate(text: str, language: str, depth: int) -> str:
    """Translate a text from left to right, one message or sentence at a time."""
    if text in catalogue(language):
        return catalogue(language)[text]
    done = ""
    follows_translation = False
    while text:
        if found := _translate_start(text, language, depth):
            translation, text = found
            done += translation
            # Chinese puts no space between sentences.
            if translation.endswith(("。", "？")):
                text = text.removeprefix(" ")
        else:
            sentence = _SENTENCE.match(text)
            assert sentence
            text = text[sentence.end() :]
            is_cut_off = follows_translation and not text and sentence[0].endswith("…")
            done += "…" if is_cut_off else sentence[0]
        follows_translation = bool(found) and done.endswith("。")
    return done


def _translate_start(text: str, language: str, depth: int) -> tuple[str, str] | None:
    """The translation of the message that `text` begins with, and the text after it. None if no key matches."""
    if text[0].isspace():
        return text[0], text[1:]
    if depth > _MAX_NESTING:
        return None
    for key in _keys(language, text[0]):
        if not (text.startswith(key.first_piece) and key.longest_piece in text):
            continue
        translation = catalogue(language)[key.english]
        match = _pattern(key.english, translation).match(text)
        if not match:
            continue
        parts = list(zip(match.groups(), _kinds(translation), strict=True))
        # A key with no words, such as "{}: {}", fits almost any text. It counts only around a known phrase.
        has_words = re.search("[A-Za-z]", key.english)
        if has_words or any(kind == "tr" and _starts_with_phrase(part, language, depth + 1) for part, kind in parts):
            values = [_translate(part, language, depth + 1) if kind == "tr" else part for part, kind in parts]
            return _FIELD.sub(r"{\1}", translation).format(*values), text[match.end() :]
    return None


@lru_cache(2048)
def _starts_with_phrase(text: str, language: str, depth: int) -> bool:
    """Whether `text` begins with a known message of more than one word."""
    found = _translate_start(text, language, depth) if text else None
    return found is not None and " " in text.removesuffix(found[1]).strip()


@lru_cache(128)
def _keys(language: str, initial: str) -> list[_Key]:
    """The keys that may match a text with this first character. The most specific, with most fixed text, are first."""
    keys = []
    for english in catalogue(language):
        if english.startswith((initial, "{}")):
            pieces = english.split("{}")
            keys.append(_Key(english, pieces[0], max(pieces, key=len)))
    return sorted(keys, key=lambda key: len(key.english.replace("{}", "")), reverse=True)


def _kinds(translation: str) -> list[str]:
    """The kind of each part of a translation ("", "n" or "tr"), in the order of the English."""
    fields = sorted(_FIELD.findall(translation), key=lambda field: field[0])
    return [kind for _, kind in fields]


@cache
def _pattern(english: str, translation: str) -> re.Pattern[str]:
    """The pattern that matches a key at the start of a text, with a group for each part."""
    pieces = english.split("{}")
    pattern = re.escape(pieces[0])
    for index, kind in enumerate(_kinds(translation)):
        before = pieces[index]
        after = pieces[index + 1]
        if kind == "n":
            part = r"[~<$]*\d\S*?"
        elif index == len(pieces) - 2 and not after:
            # All the rest, so that no later line or sentence of a user's text is taken for the app's.
            part = r"(?s:.*)"
        elif before.endswith("\n"):
            part = r"(?s:.*?)"
        elif before.endswith("`"):
            part = r"[^`\n]*"
        elif index == 0 and not before:
            # A name, which must not swallow the sentence or the label before it.
            part = r"(?:(?![.?:] ).)+?"
        else:
            part = r".*?"
        pattern += f"({part}){re.escape(after)}"
    if len(pieces) > 1 and pieces[-1] == ".":
        pattern += _NOT_INSIDE_A_NAME
    return re.compile(pattern + _END_OF_SENTENCE)
