"""Small things done to text on its way to a model or a terminal."""

import re
from collections.abc import Sequence

_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff]"
)


def visible(text: str) -> str:
    """The text with control and invisible characters shown as code points. Tabs and line feeds stay."""
    return _UNPRINTABLE.sub(lambda match: f"‹U+{ord(match[0]):04X}›", text)


def well_formed(text: str) -> str:
    """Join surrogate pairs and replace lone halves, which no JSON encoder or database accepts."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def one_line(text: str, limit: int) -> str:
    """The start of `text` with its whitespace folded, at most `limit` characters long."""
    folded = " ".join(text[: limit * 8].split())
    return folded if len(folded) <= limit else folded[: limit - 1] + "…"


def counted(count: int, noun: str, plural: str = "") -> str:
    """A number with its noun in the right form: "1 file", "2 files"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[str], limit: int = 10) -> str:
    """The first items, with commas, and a count of the rest."""
    rest = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + rest


def abbreviated(count: float) -> str:
    """A number in short form: 950, 1.2k, 128k, 1.5M."""
    for size, suffix in ((1_000_000, "M"), (1_000, "k")):
        if count >= size:
            scaled = count / size
            return f"{scaled:.{1 if scaled < 100 else 0}f}".removesuffix(".0") + suffix
    return f"{count:.0f}"


def duration(seconds: float) -> str:
    """A time as short text, such as `40 ms` or `1.5 s`."""
    if seconds < 0.1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds:.0f} s"


def dollars(amount: float | None) -> str:
    """A cost in US dollars as it is shown, or "unknown" for None."""
    if amount is None:
        return "unknown"
    if amount >= 1 or not amount:
        return f"${amount:.2f}"
    return f"${amount:.4f}" if amount >= 0.0001 else "<$0.0001"


def fenced(text: str, language: str = "") -> str:
    """The text as a Markdown code block that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
