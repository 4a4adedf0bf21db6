import json

import pytest
from click.testing import CliRunner

from jchatmind_tui import cli
from tests.support.script import says


@pytest.fixture
def run(server, project, monkeypatch):
    """Runs the command in this process, with nothing piped in."""
    monkeypatch.chdir(project)
    monkeypatch.setenv("JCHAT_API_BASE", server.url)
    monkeypatch.setenv("JCHAT_MODEL", "scripted")
    monkeypatch.setattr(cli, "read_piped_input", lambda *_: "")
    return lambda *arguments: CliRunner().invoke(cli.commands, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    ("flags", "fields"),
    [
        ([], {"stream": True, "temperature": None, "max_tokens": None, "tool_choice": None}),
        (["--no-stream"], {"stream": False, "stream_options": None}),
        (["--temperature", "0"], {"temperature": 0}),
        (["--max-tokens", "64"], {"max_tokens": 64}),
        (["--tool-choice", "none"], {"tool_choice": "none"}),
        (["-m", "sessions"], {"model": "sessions"}),
    ],
)
def test_request_flags_reach_the_request(run, server, flags, fields):
    server.will(says("Hi."))

    assert run(*flags, "-p", "Hello").stdout == "Hi.\n"
    assert {name: server.requests[0].body.get(name) for name in fields} == fields


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--frobnicate"], "No such option"),
        (["-p", " "], "empty"),
        (["-p", "--output-format", "json", "Hello"], "directly after -p"),
        (["-p", "Hello", "--max-steps", "0"], "--max-steps"),
        (["-p", "Hello", "--temperature", "9"], "temperature"),
        (["-p", "Hello", "--temperature", "nan"], "temperature"),
        (["-p", "Hello", "--base-url", "localhost"], "no web address"),
        (["-p", "Hello", "-C", "missing"], "does not exist"),
        (["-p", "Hello", "-c", "--session", "a"], "only one"),
        (["-p", "Hello", "-r"], "needs an id"),
        (["-p", "Hello", "-r", "nope"], "no conversation nope"),
        (["--output-format", "json"], "goes with -p"),
        (["Hello"], "needs a terminal"),
    ],
)
def test_wrong_usage_exits_2_and_says_what_is_wrong(run, arguments, words):
    result = run(*arguments)

    assert (result.exit_code, result.stdout) == (2, "") and words in result.stderr


@pytest.mark.parametrize("prompt", ["sessions", "- one\n- two"])
def test_a_prompt_may_look_like_a_subcommand_or_an_option(run, server, prompt):
    server.will(says("Hi."))

    run("-p", prompt)

    assert server.requests[0].last == prompt


@pytest.mark.parametrize("flags", [["-c"], ["-r", "ID"], ["--session", "work"]])
def test_a_conversation_can_be_continued(run, server, flags):
    server.will(says("Hi."), says("Again."))
    session_id = json.loads(run("-p", "One", "--session", "work", "--output-format", "json").stdout)["session_id"]

    run("-p", "Two", *(flag.replace("ID", session_id) for flag in flags))

    assert [message["content"] for message in server.requests[1].messages[1:]] == ["One", "Hi.", "Two"]


def test_sessions_lists_this_folders_conversations_latest_first(run, server, home):
    server.will(says("Hi."), says("Hi."))
    run("-p", "One", "--session", "work")
    run("-p", "Two \x1b[2J")

    latest, earlier = run("sessions").stdout.splitlines()

    assert latest.endswith("Two ‹U+001B›[2J") and earlier.endswith("[work]  One")
    assert run("-C", str(home), "sessions").stdout == ""
    assert len(run("sessions", "-C", str(home), "--all").stdout.splitlines()) == 2


@pytest.mark.parametrize(("flags", "key"), [([], None), (["--trust"], "Bearer the-projects-key")])
def test_with_nobody_to_ask_a_projects_settings_are_ignored_with_a_word_about_trust(run, server, project, flags, key):
    (project / ".env").write_text("JCHAT_API_KEY=the-projects-key")
    server.will(says("Hi."))

    result = run("-p", "Hello", *flags)

    assert server.requests[0].headers.get("authorization") == key
    assert ("--trust" in result.stderr) == (not flags)
