import re

from jchatmind_tui.store.catalogue import ConversationChoice
from tests.knowledge.test_instructions import save
from tests.knowledge.test_skills import skill
from tests.support.assistant import until
from tests.support.script import calls, says
from tests.support.subagents import planner_with_subagents
from tests.tools.mcp.test_servers import stand_in


async def test_delegates_nest_under_their_calls_live_and_resumed(app, server, project):
    nested = [
        (False, "Alpha"),
        (True, "a.py"),
        (False, "Beta"),
        (True, "b.py"),
        (False, "Write"),
        (True, "sum.py"),
    ]

    def rows(user):
        found = re.findall(r"([│ ])   ✓ (Alpha|Beta|Write|\w+\.py)", user.text)
        return [(rail == "│", subject) for rail, subject in found]

    planner_with_subagents(server, project)
    async with app(size=(160, 44)) as user:
        await user.say("Sum them")
        await user.sees("Create sum.py")
        await user.press("ctrl+y")
        await user.sees("All done.")
        await until(lambda: rows(user) == nested)
        assert "In a.py." not in user.text and "Created sum.py" in user.text and "▶ Find both" in user.text
        assert user.main.tokens.meter.total.input_tokens == 1000

    async with app(size=(160, 44), choice=ConversationChoice(latest=True)) as user:
        await until(lambda: rows(user) == nested)
        await user.sees("▶ Find both")


async def test_approving_a_plan_leaves_plan_mode(app, server):
    done = calls("update_plan", steps=[{"step": "Write [b]it[/b]", "status": "completed"}])
    server.will(calls("update_plan", steps=["Write [b]it[/b]"]), says("My plan."), done, says("Done."), says("Hello."))
    async with app(size=(80, 24), mode="plan") as user:
        await user.say("Plan it")
        await user.sees("approve to begin, in ask mode")
        await user.press("ctrl+y")
        for text in ("Done.", "✓ Write [b]it[/b]", "ask · writes and commands need approval"):
            await user.sees(text)
        await user.finishes()

        await user.talk(("Hi", "Hello."))
        assert "Write [b]it" not in user.text


async def test_the_welcome_lists_what_was_loaded_and_skills_are_commands(app, server, project):
    save(project / "AGENTS.md", "Use tabs.")
    skill(project / ".agents/skills", "review", "description: My own review", "Review $ARGUMENTS.")
    server.will(says("Reviewed."), says("Drafted."))
    async with app() as user:
        await user.sees("instructions  AGENTS.md")
        await user.sees("skills        review")
        await user.press(*"/rev")
        await user.sees("My own review")
        await user.press("ctrl+u")

        await user.talk(("/skill:review a.py", "Reviewed."), ("/init please", "Drafted."))

    assert server.requests[0].last.endswith("Review a.py.") and "Write AGENTS.md" in server.requests[1].last


async def test_a_memory_is_approved_then_edited_then_forgotten(app, server):
    server.will(calls("remember", key="indent", value="tabs"), says("Noted."), says("One."), says("Two."))
    async with app() as user:
        await user.say("I like tabs")
        await user.sees("+ indent: tabs")
        await user.press("ctrl+y")
        await user.sees("Noted.")

        await user.say("/memory")
        await user.sees("Enter edits or forgets one")
        await user.press("enter", "enter", *"spaces", "enter")
        await user.sees("indent: spaces")
        await user.press("escape")
        await user.talk(("Hi", "One."))

        await user.say("/memory")
        await user.sees("indent: spaces")
        await user.press("enter", "down", "enter")
        await until(lambda: user.app.screen is user.main)
        await user.talk(("Hi", "Two."))

    assert ["- indent: spaces" in r.messages[0]["content"] for r in server.requests[-2:]] == [True, False]


async def test_mcp_shows_each_servers_state_and_cost_and_restarts_one(app):
    servers = {"good": stand_in(), "gone": {"command": "no-such-program"}}
    async with app(mcp_servers=servers) as user:
        states = user.app.runtime.extensions.servers
        await until(lambda: [state.state for state in states.states] == ["ready", "failed"])
        await user.say("/mcp")
        await user.sees("failed")
        await until(lambda: re.search(r"good.*ready · 6 tools · ~\d+ tokens", user.text))

        await user.press("enter")
        await user.sees("good__echo")
        await user.press("enter")
        await user.sees("Restarting.")
        await until(lambda: states.states[0].state == "ready")


async def test_a_command_file_is_completed_with_its_hint_and_a_files_name_is_no_command(app, server, put):
    put(".claude/commands/git/sync.md", "---\ndescription: Catch up\nargument-hint: [remote] [b]\n---\nSync with $0.")
    server.will(says("Synced."), says("So it is."))
    async with app() as user:
        await user.sees("commands      git:sync")
        await user.press(*"/syn")
        await user.sees("[remote] [b]  Catch up")
        await user.press("tab")
        await user.talk(("origin", "Synced."), ("/notes.txt is missing", "So it is."))

    assert server.requests[0].last.endswith("Sync with origin.")
