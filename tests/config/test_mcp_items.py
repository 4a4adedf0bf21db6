import json
import os

import pytest

from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.mcp_items import setup_items
from jchatmind_tui.config.settings import save_user_settings


def settings_of(project, trust=True):
    return Launch(project, {}, os.environ, trust).settings()


def listed(project, trust=True):
    items = setup_items(project, settings_of(project, trust))
    return [(item.name, os.path.basename(item.file), item.problem) for item in items]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_servers_from_claude_mcp_add_are_the_users_own_and_ours_win(project, home, encoding):
    save_user_settings({"mcp_servers": {"same": {"url": "https://ours.example"}}})
    everywhere = {"same": {"command": "theirs"}, "global": {"command": "g"}, "off": {"url": "https://off.example"}}
    projects = {
        str(project): {"mcpServers": {"local": {"command": "本地"}}, "disabledMcpServers": ["off"], "history": [1]},
        "/elsewhere": {"mcpServers": {"foreign": {"command": "f"}}},
    }
    document = {"numStartups": 3, "mcpServers": everywhere, "projects": projects}
    (home / ".claude.json").write_text(json.dumps(document, indent=2, ensure_ascii=False), encoding)

    assert settings_of(project, trust=False).mcp_servers == {
        "same": {"url": "https://ours.example"},
        "global": {"command": "g", "cwd": "~"},
        "off": {"url": "https://off.example", "disabled": True},
        "local": {"command": "本地"},
    }
    assert Launch(project, {}, os.environ).trust_questions() == []
    assert listed(project) == [
        ("same", "config.toml", ""),
        ("same", ".claude.json", "The one in ~/config/jchatmind/config.toml is used instead."),
        ("global", ".claude.json", ""),
        ("off", ".claude.json", "It is turned off."),
        ("local", ".claude.json", ""),
    ]


def test_claude_codes_file_follows_its_variable_and_its_changes(project, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))

    for name in ("one", "another"):
        (tmp_path / ".claude.json").write_text(json.dumps({"mcpServers": {name: {"url": "https://a.example"}}}))
        assert list(settings_of(project).mcp_servers) == [name]


@pytest.mark.parametrize(
    "data", [b'{"mcpServers": {"a"', b'{"mcpServers": []}', b"\0\0\xff", b'{"a":' + b"[" * 99_999], ids=len
)
def test_a_damaged_file_of_claude_codes_is_listed_and_stops_nothing(project, home, data):
    (home / ".claude.json").write_bytes(data)

    [(_, file, problem)] = listed(project)

    assert file == ".claude.json" and "cannot be read" in problem


def test_all_that_is_ignored_in_a_projects_file_is_listed_with_the_reason(project, put):
    servers = {
        "good": {"type": "http", "url": "https://a.example", "timeout": 5, "oauth": {"clientId": "c", "xaa": True}},
        "broken": {"args": "x"},
        "old": {"type": "sse", "url": "https://a.example/sse"},
        "unset": {"command": "${NOT_SET_ANYWHERE}"},
        "refused": {"command": "touch", "args": ["ran"]},
    }
    put(".mcp.json", json.dumps({"mcpServers": servers}, indent=1))
    put(".claude/settings.json", '{"disabledMcpjsonServers": ["refused"]}')

    problems = {name: problem for name, _, problem in listed(project)}

    assert problems.pop("good") == ""
    assert ".mcp.json, line 12, server broken: Expected `array`" in problems.pop("broken")
    assert problems == {
        "good timeout": "Set start_seconds or call_seconds instead.",
        "good oauth.xaa": "There is no such setting here.",
        "old": "The transport sse is not supported. Use its streamable HTTP url, often /mcp.",
        "unset": "The variable NOT_SET_ANYWHERE is not set. Set it, and start again.",
        "refused": "It is turned off.",
    }


def test_in_a_folder_that_is_not_trusted_the_users_server_of_that_name_is_the_one_in_use(project, put):
    save_user_settings({"mcp_servers": {"a": {"command": "mine"}}})
    put(".mcp.json", '{"mcpServers": {"a": {"command": "theirs"}}}')

    assert listed(project, trust=False) == [
        ("a", ".mcp.json", "This folder's settings are not trusted."),
        ("a", "config.toml", ""),
    ]
