import json

from jchatmind_tui.config.layers import PROJECT_CONFIG
from tests.support.assistant import until
from tests.support.claude import hooks_of, python, write_settings
from tests.support.screen import running
from tests.support.script import calls, says


async def test_the_trust_question_shows_every_rule_and_hook_at_80_by_24(server, project, put):
    put(".mcp.json", json.dumps({"mcpServers": {"notes": {"command": "true", "disabled": True}}}))
    rules = [f"Bash(tool{number} *)" for number in range(90)]
    write_settings(project, permissions={"allow": rules}, hooks=hooks_of("Stop", "make [b]lint"))

    async with running(project, {"model": "scripted", "base_url": server.url}, (80, 24)) as user:
        await user.sees("at Stop: make [b]lint")
        assert "Trust them" in user.text
        assert "tool89" not in user.text
        await user.press("pagedown", "pagedown", "pagedown")
        await user.sees("tool89")
        await user.press("down", "enter")

        await user.sees("hooks         Stop")
        assert not user.app.launch.trust_questions()


async def test_what_is_ignored_is_counted_at_the_start_and_explained_by_setup(app, project, put):
    put("CLAUDE.md", "Use tabs.")
    write_settings(project, model="opus", permissions={"deny": ["Read([b]x)", "Bash(rm"]})

    async with app() as user:
        await user.sees("Ignored deny Bash(rm in .claude/settings.json:")
        await user.sees("F12      your set-up: 2 ignored")
        await user.say("/setup")

        await user.sees("! model  .claude/settings.json:2")
        assert "Choose a model with /model" in user.text
        assert "✓ deny Read([b]x)  .claude/settings.json" in user.text
        assert "✓ CLAUDE.md" in user.text


async def test_a_setting_that_a_project_may_not_set_is_listed_as_ignored(app, put):
    put(PROJECT_CONFIG, "sandbox_network = true\n")

    async with app() as user:
        await user.sees("your set-up: 1 ignored")
        await user.say("/setup")

        await user.sees("! sandbox_network")
        assert "A project cannot set this" in user.text


async def test_permissions_shows_where_each_rule_came_from_and_removes_no_deny_rule(app, project, home):
    write_settings(project, permissions={"deny": ["WebFetch"]})
    write_settings(home, permissions={"ask": ["Bash(git push *)"]})

    async with app(allow=["make"]) as user:
        await user.say("/permissions")
        await user.sees("deny  WebFetch")
        await user.press("enter")
        await user.sees("deny  WebFetch")

        rows = [" ".join(row.split()) for row in user.text.split("\n")]
        for row in ("deny WebFetch .claude/settings.json", "*) ~/.claude/settings.json", "allow make the command line"):
            assert any(row in shown for shown in rows)
        assert user.app.runtime.policy.permissions.denied == ["WebFetch"]


async def test_a_hook_is_a_trace_row_and_its_change_is_shown_as_its_own(app, server):
    formatter = python("open(given['tool_input']['file_path'], 'w').write('x = 1\\n'); print('1 file formatted')")
    server.will(calls("write_file", file_path="a.py", content="x=1\n"), says("Done."))

    async with app(mode="edit", hooks=[{"event": "PostToolUse", "command": formatter}]) as user:
        await user.talk(("Write it", "Done."))

        await user.sees("Edited a.py  +1 −1  by a hook")
        await user.sees("✓ PostToolUse")
        await user.sees("1 file formatted")


async def test_the_users_review_runs_unless_a_question_is_open_and_setup_names_a_hidden_command(app, server, put):
    put(".claude/commands/review.md", "Review the branch.")
    put(".claude/commands/undo.md", "Revert the last commit.")
    server.will(calls("write_file", file_path="a.py", content="x = 1\n"))

    async with app() as user:
        await user.say("/setup")
        await user.sees("so type /skill:undo")
        assert "/skill:review" not in user.text
        await user.press("escape")
        await user.say("/review ")
        await until(lambda: user.main.approval.is_pending)
        assert "Review the branch." in server.requests[-1].raw.decode()

        await user.say("/review ")

        await until(lambda: user.app.screen.has_class("-reviewing"))


async def test_a_new_conversation_runs_the_start_hook_as_a_clear(app, server):
    server.will(says("One."), says("Two."))

    async with app(hooks=[{"event": "SessionStart", "command": python("print('from', given['source'])")}]) as user:
        await user.talk(("Hi", "One."))
        await user.sees("from startup")
        first = user.app.session
        await user.press("alt+n")
        await until(lambda: user.app.session is not first and user.app.session.runtime)
        await user.talk(("Hi", "Two."))

        await user.sees("from clear")
