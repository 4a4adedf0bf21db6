import pytest

from jchatmind_tui.core.events import Briefed, Noticed
from jchatmind_tui.knowledge.setup_items import setup_items
from jchatmind_tui.workspace.boundary import Boundary
from tests.knowledge.test_instructions import save, system_prompt_of
from tests.support.assistant import Assistant


def ignored(project):
    return {(item.name, item.file): item.problem for item in setup_items(Boundary(project)) if item.problem}


async def test_every_location_is_read_from_the_most_general_to_the_most_personal(start, project, home):
    paths = [home / name for name in (".claude/CLAUDE.md", ".claude/rules/a.md", "config/jchatmind/rules/b.md")]
    names = ("CLAUDE.md", ".claude/CLAUDE.md", ".claude/rules/x/c.md", ".jchatmind/rules/d.md", "CLAUDE.local.md")
    paths += [project / name for name in names]
    for number, path in enumerate(paths):
        save(path, f"Rule {number}.")

    prompt = await system_prompt_of(start())

    assert [line for line in prompt.split("\n") if line.startswith("Rule ")] == [f"Rule {n}." for n in range(8)]


async def test_the_home_folder_as_a_project_has_its_files_once(server, home):
    save(home / ".claude/CLAUDE.md", "Mine.")
    save(home / ".claude/rules/a.md", "My rule.")
    assistant = Assistant(server, home.resolve())
    await assistant.runtime.aclose()

    assert assistant.runtime.loaded["instructions"] == [".claude/CLAUDE.md", ".claude/rules/a.md"]
    assert not ignored(home.resolve())


@pytest.mark.parametrize(
    ("used", "unused"), [("AGENTS.override.md", "AGENTS.md"), ("CLAUDE.md", "GEMINI.md"), ("QWEN.md", None)]
)
async def test_another_assistants_name_is_read_unless_a_stronger_one_is_there(start, put, project, used, unused):
    put(used, "The winner.")
    if unused:
        put(unused, "The loser.")

    prompt = await system_prompt_of(start())

    assert "The winner." in prompt and "The loser." not in prompt
    assert ignored(project) == ({(unused, unused): f"{used} is used instead."} if unused else {})


async def test_a_conditional_rule_comes_once_when_work_reaches_a_matching_file(start, put):
    rule = '\ufeff---\r\npaths:\r\n  - "src/**/*.{ts,tsx}"\r\n  - Makefile\r\n---\r\nNo any. See @../../types.md'
    put(".claude/rules/ts.md", rule)
    put("types.md", "Brand ids.")
    put(".claude/rules/api.md", "---\npaths: ./api/\n---\nBe async.")
    assistant = start()
    assert "No any" not in await system_prompt_of(assistant)

    counts = []
    for name in ("src/a.py", "Makefile", "src/x/b.tsx"):
        await assistant.use("read_file", file_path=str(put(name)))
        counts.append(len(assistant.events(Briefed)))
    await assistant.use("write_file", file_path="api/v1/new.py", content="")

    assert counts == [0, 2, 2]
    assert [event.text for event in assistant.events(Briefed)] == [
        "No any. See @../../types.md",
        "Brand ids.",
        "Be async.",
    ]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("See @docs/a.md, then stop.", "docs/a.md"),
        ("(read @README)", "README"),
        ("请先阅读@文档/规范.md再动手。", "文档/规范.md"),
        ("Follow **@./a.md#style**.", "a.md"),
        (r"Follow @my\ notes.md now", "my notes.md"),
        ("Follow @caf\u00e9.md", "cafe\u0301.md"),
        ("```\ncode\n```\nand `x` @a.md `y`", "a.md"),
    ],
)
async def test_an_import_may_stand_inside_a_sentence(start, put, project, text, name):
    put("CLAUDE.md", text)
    put(name, "Imported words.")

    assert "Imported words." in await system_prompt_of(start())
    assert not ignored(project)


@pytest.mark.parametrize(
    "text",
    [
        "Write `@a.md` or ``x ` @a.md``.",
        "````md\n```\n@a.md\n```\n````",
        "- Like this:\n  ~~~\n  @a.md\n  ~~~",
        "<!--\n@a.md\n-->",
        "Mail me@a.md, use @pytest.fixture and @app.json(), install @types/node, and ask @lee.",
    ],
)
async def test_code_addresses_and_decorators_are_no_imports_and_no_noise(start, put, project, text):
    put("CLAUDE.md", text)
    put("a.md", "Imported words.")

    assert "Imported words." not in await system_prompt_of(start())
    assert not ignored(project)


async def test_imports_end_after_four_hops_and_a_cycle_is_harmless(start, put):
    put("CLAUDE.md", "Start at @d/1.md")
    for number in range(1, 6):
        put(f"d/{number}.md", f"Hop {number}. See @{number + 1}.md and @../CLAUDE.md and @1.md")
    assistant = start()

    prompt = await system_prompt_of(assistant)

    assert [prompt.count(f"Hop {number}.") for number in range(1, 6)] == [1, 1, 1, 1, 0]
    assert [notice.arguments["file"] for notice in assistant.events(Noticed)] == ["d/5.md"]


async def test_an_import_is_held_to_the_rules_of_reading(start, put, project):
    put("CLAUDE.md", "See @.env and @private/a.md and @asked.md and @../out.md and @gone.md too.")
    for name in (".env", "private/a.md", "asked.md", "../out.md"):
        put(name, f"swordfish {name}")
    assistant = start(deny=("Read(./private/**)",), ask=("Read(asked.md)",))

    assert "swordfish" not in await system_prompt_of(assistant)
    assert len(assistant.events(Noticed)) == 4
    assert ignored(project)["@gone.md", "CLAUDE.md"] == "There is no such file to import."


async def test_a_folder_of_links_neither_loops_nor_leaves_the_project(start, put, project, home):
    put(".claude/rules/a.md", "Once.")
    save(home / "notes/diary.md", "private")
    (project / ".claude/rules/again").symlink_to(".")
    (project / ".claude/rules/out").symlink_to(home / "notes")
    (project / ".claude/rules/gone.md").symlink_to("nowhere")

    prompt = await system_prompt_of(start())

    assert prompt.count("Once.") == 1 and "private" not in prompt
    assert {name for name, _ in ignored(project)} == {"out", "gone.md"}
