from jchatmind_tui.core.events import Noticed
from jchatmind_tui.core.language import speak, tr
from jchatmind_tui.knowledge.setup_items import setup_items
from jchatmind_tui.workspace.boundary import Boundary
from tests.knowledge.test_instructions import save, system_prompt_of

FILES = {
    "CLAUDE.md": "Be brief.",
    "AGENTS.md": "Be  brief.",
    ".claude/rules/py.md": "---\npaths: '**/*.py'\nalwaysApply: true\n---\nUse types.",
    ".claude/rules/old.mdc": "From another editor.",
    ".claude/skills/team/ship/SKILL.md": "---\ndescription: Ship it\ncontext: fork\n---\nShip.",
    ".claude/skills/team/ship/notes.md": "A file of the skill.",
    ".claude/skills/loose.md": "Not in a folder.",
    ".claude/commands/ship.md": "Loses to the skill.",
    ".claude/commands/empty.md": "",
    ".claude/commands/git/fix.md": "---\nname: mend\nallowed-tools: Bash(git *)\nmodel: haiku\n---\nFix.",
    ".claude/commands/broken.md": '---\nmodel: haiku\ndescription: "open\n---\nNever.',
    ".claude/agents/README.md": "# Our agents",
    ".claude/agents/explore.md": "---\ndescription: Mine\n---\nLook.",
    ".claude/agents/a/b.md": "---\nname: critic\ndescription: Hm\ntools: Read, WebSearch, Task, Write(a/*)\n---\nGo.",
}


async def test_every_file_is_listed_as_used_or_with_a_reason_and_only_a_failure_is_a_notice(start, put, project, home):
    for name, text in FILES.items():
        put(name, text)
    save(home / ".claude/agents/critic.md", "---\ndescription: Mine\n---\nJudge.")
    assistant = start()
    await system_prompt_of(assistant)

    items = setup_items(Boundary(project))

    assert [(item.kind, item.name) for item in items if not item.problem] == [
        *(("instructions", "AGENTS.md"), ("instructions", "py.md")),
        *(("skills", "ship"), ("commands", "git:fix"), ("agents", "critic")),
    ]
    assert {item.name for item in items if item.problem} == {
        *("CLAUDE.md", "alwaysApply", "old.mdc", "context", "loose.md", "ship", "empty.md", "name", "allowed-tools"),
        *("broken.md", "README.md", "explore", "WebSearch", "Task", "Write(a/*)", "critic"),
    }
    (notice,) = assistant.events(Noticed)
    assert notice.arguments["file"] == ".claude/commands/broken.md" and "line 3: A quote" in notice.arguments["reason"]


def test_every_reason_and_note_has_chinese(put, project):
    for name, text in FILES.items():
        put(name, text)
    texts = {text for item in setup_items(Boundary(project)) for text in (item.problem, item.note) if text}

    speak("zh", {})
    try:
        assert [text for text in texts if tr(text) == text or " is " in tr(text)] == []
    finally:
        speak("en", {})
