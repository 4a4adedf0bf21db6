"""Themes are data files. One file colours the frame, the text, the code and the diffs."""

import re
from functools import lru_cache
from pathlib import Path

import msgspec
from rich.style import Style
from textual.theme import Theme

from jchatmind_tui.config.files import line_of, read_text, read_toml, validated
from jchatmind_tui.config.folders import config_folder
from jchatmind_tui.core.errors import SetupError

# An attribute can stand for a colour; in the frame, where attributes do not reach, the colour beside it does.
_ATTRIBUTES = {"dim": "bright_black", "reverse": "default", "underline": "default"}
_COLOUR = re.compile(
    rf"#[0-9a-fA-F]{{6}}|(bright_)?(black|red|green|yellow|blue|magenta|cyan|white)|default|{'|'.join(_ATTRIBUTES)}"
)
_PACKAGE = Path(__file__).parents[1]
# Inside the package in a wheel, and beside it in a checkout.
_FOLDER = next(folder for folder in (_PACKAGE / "themes", _PACKAGE.parent / "themes") if folder.is_dir())


class _Colours(msgspec.Struct, forbid_unknown_fields=True):
    background: str
    surface: str
    border: str
    text: str
    muted: str
    accent: str
    thought: str
    success: str
    warning: str
    error: str
    added: str
    removed: str
    added_word: str
    removed_word: str
    selection: str


class _CodeColours(msgspec.Struct, forbid_unknown_fields=True):
    keyword: str
    string: str
    number: str
    comment: str
    function: str
    type: str
    operator: str


class _ThemeFile(msgspec.Struct, forbid_unknown_fields=True):
    dark: bool
    colors: _Colours
    code: _CodeColours


class Palette:
    """Styles by role: `palette["bold accent on surface"]`."""

    def __init__(self, name: str, file: _ThemeFile) -> None:
        self.name = name
        self._dark = file.dark
        self._colours: dict[str, str] = msgspec.structs.asdict(file.colors) | msgspec.structs.asdict(file.code)
        self._styles: dict[str, Style] = {}
        self.highlight = self._style_for("on selection")
        """The style added to selected text."""

    def __getitem__(self, roles: str) -> Style:
        if (style := self._styles.get(roles)) is None:
            style = self._styles[roles] = self._style_for(f"text on background {roles}")
        return style

    def for_textual(self) -> Theme:
        """The Textual theme with this palette's colours."""
        is_ansi = not self._colours["background"].startswith("#")
        colours = {role: _for_textual(colour) for role, colour in self._colours.items()}
        variables = {
            "border-blurred": colours["border"],
            "text-muted": colours["muted"],
            "input-selection-background": colours["selection"],
            "chosen-style": "reverse" if self._colours["selection"] == "reverse" else "none",
        }
        ansi = {"ansi-background": "ansi_black", "ansi-foreground": "ansi_white", "input-cursor-text-style": "reverse"}
        ansi |= dict.fromkeys(("input-cursor-background", "input-cursor-foreground"), "ansi_default")
        return Theme(
            name=self.name,
            dark=self._dark,
            ansi=is_ansi,
            primary=colours["accent"],
            accent=colours["accent"],
            secondary=colours["thought"],
            foreground=colours["text"],
            background=colours["background"],
            surface=colours["surface"],
            panel=colours["surface"],
            success=colours["success"],
            warning=colours["warning"],
            error=colours["error"],
            variables=variables | (ansi if is_ansi else {}),
        )

    def _style_for(self, roles: str) -> Style:
        words = " ".join(self._colours.get(word, word) for word in roles.split())
        return Style.parse(re.sub(rf"on (?={'|'.join(_ATTRIBUTES)})", "", words))


def _for_textual(colour: str) -> str:
    """The colour in Textual's notation, where a terminal colour's name begins with `ansi_`."""
    return colour if colour.startswith("#") else f"ansi_{_ATTRIBUTES.get(colour, colour)}"


def _files() -> dict[str, Path]:
    """Theme files by name. The user's files come last, so they override the built-in ones."""
    return {
        path.stem: path for folder in (_FOLDER, config_folder() / "themes") for path in sorted(folder.glob("*.toml"))
    }


def theme_names() -> list[str]:
    return sorted(_files())


def load_palette(name: str) -> Palette:
    """The palette of the named theme. Raises `SetupError` if the theme is missing or invalid."""
    if not (path := _files().get(name)):
        raise SetupError(f"There is no theme {name!r}. Choose from: {', '.join(theme_names())}.")
    return _palette(path, read_text(path))


@lru_cache(32)
def _palette(path: Path, text: str) -> Palette:
    """Parse a theme file. An unchanged file gives the same object, because drawn blocks are cached by palette."""
    file = validated(read_toml(path), _ThemeFile, path)
    for table in ("colors", "code"):
        for role, colour in msgspec.structs.asdict(getattr(file, table)).items():
            if not _COLOUR.fullmatch(colour):
                raise SetupError(
                    f"{path}, line {line_of(text, table, role)}: {table}.{role} is {colour!r}. "
                    "Write it like #7fb4ff, or as a name like blue."
                )
    return Palette(path.stem, file)
