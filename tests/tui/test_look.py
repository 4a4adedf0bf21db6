import os
import re
import subprocess
import sys
import threading
from importlib import import_module
from pathlib import Path

import pytest

import jchatmind_tui.tui
from jchatmind_tui.config.folders import config_folder
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.tui.actions import ACTIONS, Keymap
from jchatmind_tui.tui.theme import load_palette, theme_names
from tests.support.assistant import until
from tests.support.script import calls, says, step

SOURCE = Path(jchatmind_tui.tui.__file__).parent
WRITE = calls("write_file", file_path="a.txt", content="a\n")


async def test_every_action_has_a_key_of_its_own_a_command_and_a_line_in_the_help(app):
    assert len({action.key for action in ACTIONS}) == len(ACTIONS)
    assert all(callable(getattr(import_module(f"jchatmind_tui.tui.commands.{a.group}"), a.name)) for a in ACTIONS)
    async with app(size=(120, len(ACTIONS) + 40)) as user:
        await user.press("f1")
        await user.sees("Keys and commands")
        assert all(re.search(rf"{re.escape(user.app.keymap.label(a.name))} +/{a.name} ", user.text) for a in ACTIONS)


async def test_the_palette_finds_and_runs_an_action(app):
    async with app() as user:
        await user.press("ctrl+p", *"hide", "enter")
        await until(lambda: "Tokens" not in user.text and "Conversation" in user.text and user.app.screen is user.main)


async def test_a_remapped_key_replaces_the_old_one_everywhere(app, server, project):
    server.will(WRITE, says("Done."))
    async with app(keys={"approve": "F10"}) as user:
        await user.say("Go")
        await user.sees("F10 approve")
        await user.press("ctrl+y")
        assert user.main.approval.is_pending
        await user.press("f10")
        await user.sees("Done.")


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [({"approve": k}, "cannot be given") for k in ("y", "enter", "space", "ctrl+m")]
    + [({"approve": "ctrl+n"}, "both approve and reject"), ({"aprove": "f10"}, "no action")],
)
def test_no_keymap_lets_typing_approve_and_a_wrong_one_is_explained(keys, complaint):
    with pytest.raises(SetupError, match=complaint):
        Keymap(keys)


async def test_every_theme_previews_live_and_only_the_chosen_one_is_kept(app):
    async with app() as user:
        await user.press("alt+t", "home")
        for name in theme_names():
            await until(lambda name=name: user.app.palette.name == name)
            await user.press("down")
        await user.press("escape")
        await until(lambda: user.app.palette.name == "dark")
        await user.say("/theme paper")
    async with app() as user:
        assert user.app.palette.name == "paper" and len(theme_names()) >= 6


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("#7fb4ff", "#123456", None),
        ("#7fb4ff", "bleu", "colors.accent is 'bleu'"),
        ("muted", "mute", "mute"),
        ("[code]", "[code", "line"),
    ],
)
def test_a_users_theme_loads_or_its_mistake_is_named(old, new, complaint):
    path = config_folder() / "themes/mine.toml"
    path.parent.mkdir(parents=True)
    path.write_text((SOURCE.parents[1] / "themes/dark.toml").read_text().replace(old, new))

    if complaint:
        with pytest.raises(SetupError, match=rf"mine\.toml.*{complaint}"):
            load_palette("mine")
    else:
        assert load_palette("mine")["accent"].color.name == "#123456"


def test_no_color_sends_no_colour(terminal, server, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    server.will(WRITE)
    app = terminal("Go")
    app.sees("^N reject")

    codes = {code for sequence in re.findall(rb"\x1b\[([\d;]*)m", app.raw) for code in sequence.split(b";")}
    assert codes <= {b"", b"0", b"1", b"2", b"3", b"4", b"7", b"39", b"49"}


@pytest.mark.parametrize(("focus", "rings"), [("\x1b[O", True), ("\x1b[I", False)])
def test_the_terminal_is_notified_of_a_question_only_while_it_is_not_focused(terminal, server, focus, rings):
    gate = threading.Event()
    server.will(step(*WRITE.calls, text="Soon", gate=gate))
    app = terminal("Go")
    app.sees("Soon")
    app.type(focus)
    app.read(0.5)
    gate.set()
    app.sees("^N reject")
    app.read(0.3)

    assert (b"\x1b]9;" in app.raw) is rings


@pytest.mark.parametrize(("flags", "enabled"), [((), True), (("--no-kitty-keyboard",), False)])
def test_the_kitty_keyboard_protocol_can_be_left_off(terminal, flags, enabled):
    assert bool(re.search(rb"\x1b\[>\d+u", terminal(*flags).raw)) is enabled


@pytest.mark.parametrize(
    ("locale", "flags", "word"),
    [
        ("zh_CN.UTF-8", {}, "对话"),
        ("zh_CN.UTF-8", {"language": "en"}, "Conversation"),
        ("C", {"language": "zh"}, "对话"),
    ],
)
async def test_the_language_follows_the_locale_or_the_setting(app, monkeypatch, locale, flags, word):
    monkeypatch.setenv("LC_ALL", locale)
    async with app(**flags) as user:
        await user.sees(word)


@pytest.mark.parametrize(
    ("words", "offered"),
    [("--prov", "--provider"), ("sess", "sessions"), ("--mode e", "edit"), ("export x --f", "--format")],
)
def test_the_shell_completes_flags_values_and_subcommands(words, offered):
    command = Path(sys.executable).with_name("jchatmind-tui")
    script = f"""
        eval "$({command} completion bash)"
        COMP_WORDS=(jchatmind-tui {words}) COMP_CWORD={len(words.split())}
        _jchatmind_tui_completion {command}
        echo "${{COMPREPLY[@]}}"
    """

    assert subprocess.check_output(["bash", "-c", script], text=True, env=os.environ).split() == [offered]
