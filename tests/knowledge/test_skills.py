import pytest

from jchatmind_tui.core.events import Noticed
from tests.knowledge.test_instructions import save, system_prompt_of
from tests.support.script import says


def skill(folder, name, head="description: Release a version", body="Tag $ARGUMENTS."):
    save(folder / name / "SKILL.md", f"---\nname: {name}\n{head}\n---\n{body}\n")


async def test_only_a_name_and_a_description_are_in_the_prompt_until_the_skill_is_loaded(start, project, home):
    skill(project / ".claude/skills", "ship")
    skill(home / ".agents/skills", "ship", "description: The home one")
    skill(home / ".agents/skills", "tidy", "description: Tidy up")
    assistant = start()

    prompt = await system_prompt_of(assistant)

    assert prompt.endswith("- ship: Release a version\n- tidy: Tidy up")
    assert (await assistant.use("load_skill", name="ship")).output == "Tag $ARGUMENTS."
    assert "ship, tidy" in (await assistant.use("load_skill", name="shop")).output


async def test_without_skills_there_is_no_tool_for_them(start, server):
    await system_prompt_of(start())

    assert b"load_skill" not in server.requests[0].raw


@pytest.mark.parametrize(
    "head",
    [
        "description: Use when: it is #1",
        'description: "Use when: it is #1"',
        "description: >\n  Use when:\n  it is #1\nallowed-tools: [Bash]\nmetadata:\n  a: b",
        "description: Use when: it is #1\r",
    ],
)
async def test_front_matter_is_read_as_people_write_it(start, project, head):
    skill(project / ".agents/skills", "ship", head)

    assert (await system_prompt_of(start())).endswith("- ship: Use when: it is #1")


async def test_a_broken_skill_is_reported_with_its_line_and_the_others_load(start, project):
    skill(project / ".agents/skills", "bad", "description: fine\n\tnot: yaml")
    skill(project / ".agents/skills", "good")
    assistant = start()

    prompt = await system_prompt_of(assistant)

    assert "- good" in prompt and "- bad" not in prompt
    (notice,) = assistant.events(Noticed)
    assert notice.arguments["file"] == ".agents/skills/bad/SKILL.md" and "line 4" in notice.arguments["reason"]


async def test_a_slash_command_brings_the_body_with_its_arguments_even_if_hidden_from_the_model(start, server, project):
    skill(project / ".agents/skills", "ship", "disable-model-invocation: true", "Tag $ARGUMENTS[1] ($ARGUMENTS).")
    server.will(says("Done."))
    assistant = start()

    await assistant.turn(r"/ship now 'v2 \1'")

    assert server.requests[0].last.endswith(r"Tag v2 \1 (now 'v2 \1').")
    assert "ship" not in server.requests[0].messages[0]["content"]
    assert (await assistant.use("load_skill", name="ship")).outcome == "failed"


async def test_a_skills_own_files_can_be_loaded_and_nothing_beside_them(start, home):
    skill(home / ".claude/skills", "ship")
    save(home / ".claude/skills/ship/notes/steps.md", "First, breathe.")
    save(home / "diary.md", "private")
    (home / ".claude/skills/ship/link.md").symlink_to(home / "diary.md")
    assistant = start()

    assert (await assistant.use("load_skill", name="ship/notes/steps.md")).output == "First, breathe."
    for name in ("ship/../../../diary.md", "ship/link.md", f"ship/{home}/diary.md"):
        assert (await assistant.use("load_skill", name=name)).outcome == "failed"
