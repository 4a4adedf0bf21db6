"""Finding the fixed text that every match of a regular expression contains."""

import re
from collections import deque
from collections.abc import Callable

_TOKEN = re.compile(
    r"""
      (?P<repeat> (?: [*+?] | \{\d*,?\d*\} ) [?+]? )
    | (?P<flags> \(\?[ims]+\) )
    | (?P<lookaround> \(\?<?[=!] )
    | (?P<group> \( (?: \?[ims]*: | \?> | \?P?<\w+> | (?![?*]) ) )
    | (?P<end> \) )
    | (?P<bar> \| )
    | (?P<varying>
          [.^$]
        | \[ \^?+ \]?+ (?: \[:\^?[a-z]+:\] | \\. | \[(?!:) | [^\[\]\\] )*+ \]
        | \\ (?: [pP]\{[\w=^ ]+\} | x\w\w | u\w{4} | \d+ | [AbBdDfnrsStvwWZ] )
      )
    | (?P<character> \\[^A-Za-z0-9] | \{(?![\ddeis]) | [^(\[{\\] )
    | (?P<unknown> . )
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_NOTHING = frozenset({""})


def required_texts(pattern: str, is_usable: Callable[[str], bool]) -> frozenset[str]:
    """Texts of which every match of a valid `regex` pattern contains at least one, though perhaps in another case.

    They consist of characters for which `is_usable` is true. If nothing is known, the empty text is among them.
    """
    tokens = deque(_TOKEN.finditer(pattern))
    # Rare syntax, such as `(?x)` or fuzzy matching, can change what all the rest means.
    if any(token.lastgroup == "unknown" for token in tokens):
        return _NOTHING
    return _of_alternatives(deque(token for token in tokens if token.lastgroup != "flags"), is_usable)


def _of_alternatives(tokens: deque[re.Match[str]], is_usable: Callable[[str], bool]) -> frozenset[str]:
    """Consume the tokens up to and including the end of the current group."""
    texts = _of_sequence(tokens, is_usable)
    while tokens and tokens.popleft().lastgroup == "bar":
        texts |= _of_sequence(tokens, is_usable)
    return texts


def _of_sequence(tokens: deque[re.Match[str]], is_usable: Callable[[str], bool]) -> frozenset[str]:
    """Consume the tokens of one alternative. Of its required parts, choose the one that is likely to be rarest."""
    choices = []
    run = ""
    while tokens and tokens[0].lastgroup not in ("bar", "end"):
        token = tokens.popleft()
        inner = _of_alternatives(tokens, is_usable) if token.lastgroup in ("group", "lookaround") else _NOTHING
        repeats = _take_repeats(tokens)
        is_required = all(re.match(r"\+|\{[1-9]", repeat) for repeat in repeats)
        if token.lastgroup == "group" and is_required:
            choices.append(inner)
        extends_run = token.lastgroup == "character" and is_required and is_usable(token[0][-1])
        if extends_run:
            run += token[0][-1]
        if repeats or not extends_run:
            choices.append(frozenset({run}))
            run = ""
    choices.append(frozenset({run}))
    return max(choices, key=lambda texts: (min(len(text.encode()) for text in texts), -len(texts)))


def _take_repeats(tokens: deque[re.Match[str]]) -> list[str]:
    repeats = []
    while tokens and tokens[0].lastgroup == "repeat":
        repeats.append(tokens.popleft()[0])
    return repeats
