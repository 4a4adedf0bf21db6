"""Every kind of file that people write for this program, as their editors save it, and with their mistakes."""

import os
from pathlib import Path

import pytest

from jchatmind_tui.config.folders import config_folder
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.tui.theme import load_palette
from tests.support.script import says

WORDS = "我们团队自己训练的模型"
THEME = (Path(__file__).parents[2] / "themes/dark.toml").read_text()
WAYS = {
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "Chinese Windows": lambda text: text.replace("\n", "\r\n").encode("gbk"),
    "untidy": lambda text: ("\n\n" + text.replace("\n", " \t\n").rstrip()).encode(),
}


@pytest.fixture
def save(project):
    def save(name, data):
        path = config_folder() / name.removeprefix("~/") if name.startswith("~/") else project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    return save


def settings_of(project):
    return Launch(project, {}, os.environ, trust=True).settings()


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
async def test_each_file_means_the_same_however_it_was_saved(project, save, start, server, way):
    files = {
        "~/config.toml": f'check_command = "{WORDS}"\n',
        ".jchatmind/config.toml": f'summary_model = "{WORDS}"\n',
        ".env": f"JCHAT_MODEL={WORDS}\n",
        ".mcp.json": f'{{"mcpServers": {{\n"a": {{"command": "{WORDS}"}}}}}}\n',
        "~/themes/mine.toml": f"# {WORDS}\n{THEME}",
        "AGENTS.md": f"请使用{WORDS}。\n",
    }
    for name, text in files.items():
        save(name, way(text))
    server.will(says("好。"))

    settings = settings_of(project)
    await start().turn()

    assert settings.check_command == settings.summary_model == settings.model == WORDS
    assert settings.mcp_servers == {"a": {"command": WORDS}}
    assert load_palette("mine")["accent"] == load_palette("dark")["accent"]
    assert f"请使用{WORDS}。" in server.requests[0].messages[0]["content"]


@pytest.mark.parametrize(
    ("name", "text", "line", "cause"),
    [
        ("~/config.toml", '# max_steps = 5\nmodel = "m"\nmax_steps = "many"\n', 3, "Expected `int`"),
        ("~/config.toml", 'model = "m"\n\nmodle = "m"\n', 3, "unknown field `modle`"),
        ("~/config.toml", 'model = "m"\nmode = “ask”\n', 2, "Invalid value"),
        ("~/config.toml", "\n[prices.m]\ninput = 1\noutput = -1\n", 4, ">= 0"),
        (".jchatmind/config.toml", 'model = "m"\nmode = "yolo"\n', 2, "yolo"),
        (".env", 'A=1\nJCHAT_MODEL="open\n', 2, "NAME=value"),
        ("~/themes/mine.toml", "\n\ndark = 'very'\n", 3, "Expected `bool`"),
        ("~/themes/mine.toml", THEME.replace('keyword = "', 'keyword = "!'), None, "code.keyword"),
    ],
)
def test_a_mistake_is_refused_with_its_file_line_and_cause(project, save, name, text, line, cause):
    path = save(name, text.encode())
    line = line or text.partition("keyword =")[0].count("\n") + 1

    with pytest.raises(SetupError, match=rf"line {line}\b") as refusal:
        load_palette("mine") if "themes" in name else settings_of(project)

    assert str(path) in str(refusal.value) and cause in str(refusal.value)


def test_a_mistake_in_a_project_that_is_not_trusted_stops_nothing(project, save):
    save(".jchatmind/config.toml", b"mode = = 1")

    assert Launch(project, {}, os.environ).settings().mode == "ask"
