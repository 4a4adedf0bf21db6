"""Whole `.claude` folders. Each has the shape of a public project's, and is written in our own words."""

import json
import os
import subprocess

import pytest

from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.language import speak
from jchatmind_tui.runtime.setup import setup_of
from tests.core.test_language import english_in
from tests.support.claude import hooks_of, python, write_settings
from tests.support.script import call, calls, says, step
from tests.support.undo import tree


def markdown(body, **header):
    lines = [f"{key.replace('_', '-')}: {value}" for key, value in header.items()]
    return "\n".join(["---", *lines, "---", body])


def script(name):
    return f'"$CLAUDE_PROJECT_DIR"/.claude/hooks/{name}'


EVENTS = ("PreToolUse", "PostToolUse", "Notification", "Stop", "SubagentStop", "UserPromptSubmit", "PreCompact")
# Each set-up is its settings, its other files, and the names of what cannot be used.
SETUPS = {
    # As in oven-sh/bun.
    "a runtime with guards and formatters": (
        {
            "hooks": hooks_of("SessionStart", script("prepare.sh"))
            | hooks_of("PreToolUse", script("no-slow-builds.js"), matcher="Bash")
            | hooks_of("PostToolUse", script("format.js"), matcher="Write|Edit|MultiEdit")
        },
        {
            "CLAUDE.md": "Build in debug mode. How to land a change: @.claude/docs/landing.md",
            ".claude/docs/landing.md": "Rebase first.",
            ".claude/commands/twins.md": markdown(
                "Look for issues like $ARGUMENTS.", allowed_tools="Bash(gh issue view:*), Bash(gh search:*)"
            ),
            ".claude/commands/bump-engine.md": "Move the engine to its newest commit.",
            ".claude/skills/system-calls/SKILL.md": markdown("Use the wrappers.", description="Use when: files open"),
            ".claude/workflows/port.workflow.js": "",
        },
        {"allowed-tools", "workflows"},
    ),
    # As in getsentry/sentry.
    "a service with a long list of allowed commands": (
        {
            "permissions": {
                "allow": [
                    *("Bash(pytest:*)", "Bash(pnpm lint:js:*)", "Bash(node --version:*)", "mcp__errors__search"),
                    *("Skill(team-skills:commit)", "WebFetch(domain:docs.example.com)"),
                ],
                "deny": [],
                "additionalDirectories": ["../billing"],
            },
            "enableAllProjectMcpServers": True,
            "includeCoAuthoredBy": False,
        },
        {
            "CLAUDE.md": "Follow @AGENTS.md here too.",
            "AGENTS.md": "Run only the tests that you changed.",
            ".mcp.json": json.dumps({"mcpServers": {"errors": {"type": "http", "url": "http://127.0.0.1:9/mcp"}}}),
        },
        {"../billing", "enableAllProjectMcpServers", "includeCoAuthoredBy"},
    ),
    # As in facebook/react.
    "a library that forbids other package managers": (
        {
            "hooks": hooks_of("SessionStart", 'if [[ "$PWD" != */tools ]]; then cat .claude/notes.md; fi'),
            "permissions": {"allow": ["Skill(codes)", "Bash(yarn test:*)"], "deny": ["Bash(npm:*)", "Bash(npx:*)"]},
        },
        {
            ".claude/notes.md": "Use yarn.",
            ".claude/skills/codes/SKILL.md": markdown("List the new codes.", name="codes", description="Error codes"),
        },
        set(),
    ),
    # As in ChrisWiles/claude-code-showcase.
    "a web app with agents and commands for each chore": (
        {
            "env": {"IN_ASSISTANT": "1"},
            "hooks": hooks_of("UserPromptSubmit", script("suggest.sh"))
            | hooks_of("PreToolUse", 'test "$(git branch --show-current)" != main || exit 2', matcher="Edit|Write"),
        },
        {
            ".claude/agents/reviewer.md": markdown(
                "Find faults.", name="reviewer", description="Use after edits: <example>a</example>", model="opus"
            ),
            ".claude/commands/ticket.md": markdown("Do $0 for $1.", argument_hint="[id] [owner]").replace("\n", "\r\n"),
            ".claude/commands/pr/summary.md": "\ufeff" + markdown("Sum up: !`git log -5`", description="写摘要"),
            ".claude/rules/forms.md": markdown("Validate on the server.", paths='["src/**/*.tsx"]'),
            ".claude/skills/web/forms/SKILL.md": markdown("Show errors inline.", description="Forms"),
        },
        {"env"},
    ),
    # As in disler/claude-code-hooks-mastery.
    "a course with a hook for every event": (
        {
            "permissions": {"allow": ["Bash(uv:*)", "Write", "Edit", "WebSearch"]},
            "statusLine": {"type": "command", "command": "uv run .claude/status.py"},
            "hooks": {event: hooks_of(event, f"uv run .claude/hooks/{event}.py")[event] for event in EVENTS},
        },
        {
            ".claude/agents/crypto/prices.md": markdown(
                "Report prices.", name="prices", description="Prices", tools="Read, WebSearch", color="cyan"
            ),
            ".claude/commands/broken.md": "---\ndescription: It never ends",
            ".claude/output-styles/tables.md": "Answer in tables.",
        },
        {"allow WebSearch", "statusLine", "WebSearch", "color", "broken.md", "output-styles"},
    ),
}


@pytest.mark.parametrize("name", SETUPS)
def test_all_of_a_set_up_is_used_or_is_listed_with_a_reason(project, put, name):
    settings, files, unusable = SETUPS[name]
    write_settings(project, **settings)
    for path, text in files.items():
        put(path, text)

    items = setup_of(Launch(project, {}, os.environ, trust=True))

    assert {item.name for item in items if item.problem} == unusable
    listed = [item.file.split(":")[0] for item in items]
    unlisted = {path for path in files if not any(path.startswith(file) for file in listed)}
    assert unlisted <= {".claude/notes.md"}, "Only a file that a hook reads need not be listed"
    rules = [
        f"{effect} {rule}" for effect in ("allow", "deny") for rule in settings.get("permissions", {}).get(effect, ())
    ]
    assert {*rules, *settings.get("hooks", ())} <= {
        part for item in items for part in (item.name, item.name.split()[0])
    }
    speak("zh", {})
    try:
        assert not [item.detail for item in items if item.problem and english_in(item.detail)]
    finally:
        speak("en", {})


def test_doctor_lists_what_was_found_and_what_was_ignored(command, project, put):
    write_settings(project, model="opus", permissions={"deny": ["Read(private)"]})
    put(".claude/commands/ship.md", "Ship it.")

    printed = subprocess.run([*command[:3], "doctor"], cwd=project, capture_output=True, text=True).stdout

    assert "! ignored         model  (.claude/settings.json:2)\n" in printed
    assert "Choose a model with /model" in printed
    assert "✓ commands        ship  (.claude/commands/ship.md)" in printed
    assert "✓ permissions     deny Read(private)  (.claude/settings.json)" in printed


def test_one_turn_uses_a_command_an_agent_hooks_and_a_rule_and_one_undo_restores_all(command, server, project, put):
    guard = python("'push' in given['tool_input']['command'] and (sys.stderr.write('No pushing'), sys.exit(2))")
    formatter = python(
        "path = given['tool_input']['file_path']; text = open(path).read().replace('=', ' = ');"
        "open(path, 'w').write(text); open('formatted.txt', 'a').write(path)"
    )
    write_settings(
        project,
        permissions={"deny": ["Read(./private/**)"]},
        hooks=hooks_of("PreToolUse", guard, matcher="Bash") | hooks_of("PostToolUse", formatter, matcher="Edit"),
    )
    put(".claude/commands/set.md", markdown("Have the setter make $0 be $1.", argument_hint="[name] [value]"))
    put(".claude/agents/setter.md", markdown("You set values.", description="Sets one", tools="Read, Edit"))
    put("private/plan.txt", "launch on Friday\n")
    values = put("values.py", "limit = 1\n")
    before = tree(project)
    server.will(
        calls("delegate", task="Make limit 5", role="setter"),
        step(call("read_file", file_path="values.py"), call("read_file", file_path="private/plan.txt")),
        calls("edit_file", file_path="values.py", old_string="limit = 1", new_string="limit=5"),
        says("It is 5."),
        calls("execute_command", command="git push"),
        says("It is 5, and not pushed."),
    )

    turn = subprocess.run(
        [*command, "--trust", "--mode", "edit", "-p", "/set limit 5"], cwd=project, capture_output=True, text=True
    )

    sent = [request.raw.decode() for request in server.requests]
    assert (turn.returncode, turn.stdout) == (0, "It is 5, and not pushed.\n")
    assert "Have the setter make limit be 5." in sent[0]
    assert "You set values." in sent[1]
    assert "execute_command" not in [tool["function"]["name"] for tool in server.requests[1].body["tools"]]
    assert "Read(./private/**)" in sent[2]
    assert "Friday" not in "".join(sent)
    assert "No pushing" in sent[-1]
    assert values.read_text() == "limit = 5\n"
    assert (project / "formatted.txt").exists()

    subprocess.run([*command[:3], "undo"], cwd=project, check=True, capture_output=True)

    assert tree(project) == before
