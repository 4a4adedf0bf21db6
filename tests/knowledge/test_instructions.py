import codecs

import pytest

from jchatmind_tui.core.events import Briefed, Noticed
from jchatmind_tui.llm.tokens import count_tokens
from tests.support.assistant import Assistant
from tests.support.script import calls, says


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())


async def system_prompt_of(assistant):
    assistant.server.will(says("Hello."))
    await assistant.turn("hi")
    return assistant.server.requests[-1].messages[0]["content"]


async def test_instructions_come_from_the_user_and_then_from_the_git_root_down(server, project, home):
    (project / ".git").mkdir()
    save(project.parent / "AGENTS.md", "Above the repository.")
    save(home / "config/jchatmind/AGENTS.md", "Mine.")
    save(project / "CLAUDE.md", "At the top.")
    save(project / "app/AGENTS.md", "In the working folder.")
    assistant = Assistant(server, project / "app")

    prompt = await system_prompt_of(assistant)
    await assistant.runtime.aclose()

    assert prompt.index("Mine.") < prompt.index("At the top.") < prompt.index("In the working folder.")
    assert "Above the repository" not in prompt
    assert assistant.runtime.loaded["instructions"] == ["~/config/jchatmind/AGENTS.md", "../CLAUDE.md", "AGENTS.md"]


@pytest.mark.parametrize("twin", ["# CLAUDE.md\r\n\r\nUse tabs.\r\n", "@AGENTS.md\n", None])
async def test_two_files_that_say_the_same_are_sent_once(start, project, twin):
    save(project / "AGENTS.md", "# AGENTS.md\nUse tabs.")
    save(project / "CLAUDE.md", twin) if twin else (project / "CLAUDE.md").symlink_to("AGENTS.md")

    prompt = await system_prompt_of(start())

    assert prompt.count("Use tabs.") == 1 and "from CLAUDE.md" not in prompt


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
async def test_a_file_saved_on_windows_reads_as_a_clean_one(start, project, encoding):
    text = "所有的注释都要用中文来写。\n提交之前请先运行全部的测试。"
    save(project / "AGENTS.md", codecs.encode(text.replace("\n", "\r\n"), encoding))

    assert (await system_prompt_of(start())).endswith(f"AGENTS.md:\n{text}")


async def test_a_repository_cannot_have_a_secret_or_an_outside_file_read(start, project, home):
    save(home / "notes.md", "my diary")
    save(project / "prod.env", "PASSWORD=swordfish")
    save(project / "docs/style.md", "Short lines.")
    (project / "AGENTS.md").symlink_to(home / "notes.md")
    save(project / "CLAUDE.md", "Rules:\n@docs/style.md\n@prod.env\n@~/notes.md\n@CLAUDE.md")
    assistant = start()

    prompt = await system_prompt_of(assistant)

    assert "Short lines." in prompt and "diary" not in prompt and "swordfish" not in prompt
    assert [n.arguments["file"] for n in assistant.events(Noticed)] == ["AGENTS.md", "prod.env", "~/notes.md"]


async def test_a_long_file_is_cut_to_the_window_without_crowding_out_a_short_one(start, project):
    save(project / "AGENTS.md", "Be kind. " * 5000)
    save(project / "CLAUDE.md", "Use tabs.")
    assistant = start(context_window=8000)

    prompt = await system_prompt_of(assistant)

    assert "Use tabs." in prompt and count_tokens(prompt) < 2000
    assert assistant.events(Noticed) == [Noticed("instructions_cut", {"file": "AGENTS.md"})]


async def test_a_subfolders_instructions_come_once_when_work_first_touches_it(start, server, project):
    save(project / "api/AGENTS.md", "Handlers are async.")
    for name in ("top.py", "api/v1/a.py", "api/b.py"):
        save(project / name, "x = 1\n")
    server.will(*(calls("read_file", file_path=name) for name in ("top.py", "api/v1/a.py", "api/b.py")), says("Read."))
    assistant = start()

    await assistant.turn()

    assert [request.raw.count(b"Handlers are async.") for request in server.requests] == [0, 0, 1, 1]
    assert assistant.events(Briefed) == [Briefed("api/AGENTS.md", "Handlers are async.")]


async def test_the_system_prompt_holds_still_until_a_compaction(start, server, project):
    assistant = start()
    before = await system_prompt_of(assistant)
    save(project / "AGENTS.md", "New rule.")
    assert await system_prompt_of(assistant) == before

    server.will(says("A summary."))
    await assistant.runtime.context.compact_by_hand("")

    assert "New rule." in await system_prompt_of(assistant)
