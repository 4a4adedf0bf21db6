"""The commands that people bring from other assistants, and the marks that a Chinese input method types."""

import re

import pytest

from jchatmind_tui.core.mentions import Mention, mentions
from jchatmind_tui.core.slash_commands import parse_command, parse_shell_command
from jchatmind_tui.tui.actions import BY_NAME
from jchatmind_tui.tui.aliases import ADVICE, SYNONYMS
from jchatmind_tui.tui.panes.completion import commands_for
from tests.support.assistant import until
from tests.support.script import says


def test_every_alias_leads_to_a_command_that_exists_and_hides_none():
    named = {name for text in ADVICE.values() for name in re.findall(r"(?<!\S)/(\w+)", text)}

    assert named | {action for action, _ in SYNONYMS.values()} <= {*BY_NAME, "init"}
    assert not (SYNONYMS.keys() | ADVICE.keys()) & BY_NAME.keys()


async def test_clear_starts_a_new_conversation_and_exit_quits(app, server):
    server.will(says("Hello."))
    async with app() as user:
        await user.talk(("Hi", "Hello."))
        await user.say("/clear")
        await until(lambda: "Hello." not in user.text and user.app.session.runtime)
        await user.say("/exit")

        await until(lambda: user.app.return_code == 0)


async def test_a_command_that_we_lack_says_what_to_do_instead(app, server):
    async with app() as user:
        await user.say("/doctor")
        await user.sees("● Run this in a shell: jchatmind-tui doctor")

    assert not server.requests


async def test_plan_switches_the_mode_and_sends_the_rest(app, server):
    server.will(says("Thinking it over."))
    async with app() as user:
        await user.talk(("/plan add a cache", "Thinking it over."))

        assert user.app.runtime.policy.mode == "plan" and "add a cache" in server.requests[0].last


@pytest.mark.parametrize("slash", ["/", "／"])
async def test_a_skill_wins_over_an_alias(app, server, project, slash):
    skill = project / ".claude/skills/status/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("Summarise the build.")
    server.will(says("All green."))
    async with app() as user:
        await user.talk((f"{slash}status", "All green."))

    assert "Summarise the build." in str(server.requests[0].messages)


@pytest.mark.parametrize("slash", "／、")
async def test_a_chinese_slash_opens_the_menu_and_runs_a_command(app, slash):
    async with app() as user:
        await user.paste(slash)
        await user.sees("/retry")
        await user.press(*"help", "enter")

        await user.sees("Typing")


def test_the_menu_opens_on_an_answer_only_while_there_is_a_question():
    def first(text, is_question_pending):
        return commands_for(text, None, is_question_pending=is_question_pending)[0].label

    assert first("/", False) not in ("/approve", "/always", "/fix", "/reject", "/review")
    assert first("/re", False) == "/retry" and first("/re", True) == "/reject"


def test_full_width_marks_work_where_they_cannot_be_prose():
    assert parse_command("／ｍｏｄｅ\u3000plan") == ("mode", "plan")
    assert parse_command("、然后继续") is None
    assert parse_shell_command("！git status") == "git status"
    assert parse_shell_command("！git push 之前先问我") == ""
    assert mentions("看看＠a.py吧", {"a.py"}.__contains__) == [Mention("a.py")]


async def test_config_names_the_real_settings_file(app, home):
    async with app(size=(300, 30)) as user:
        await user.say("/config")
        await user.sees(f"{home}/config/jchatmind/config.toml")
