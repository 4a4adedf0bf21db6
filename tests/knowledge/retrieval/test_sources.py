"""Retrieval by keywords: what is held of files and conversations, and what never is."""

import pytest

from jchatmind_tui.config.folders import cache_folder
from jchatmind_tui.core.events import (
    CallFinished,
    ContextEdited,
    ReplyReceived,
    Rewound,
    UserSpoke,
)
from jchatmind_tui.core.messages import AssistantMessage
from jchatmind_tui.store.catalogue import delete, fork, listings
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.retrieve import retrieve
from tests.knowledge import retrieval_library

library = retrieval_library.library
KEY = "sk-zq81mmvvtt7744kkpp"
PRIVATE_KEY = "-----BEGIN RSA PRIVATE KEY-----\n" + "MIIEowIBAAKCAQEA" * 4


async def test_nothing_ignored_secret_or_outside_is_held(library, project, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(project / "own"))
    outside = project.with_name("outside")
    forbidden = [
        "build/out.txt",
        "node_modules/x.js",
        ".git/notes",
        ".env",
        "deploy/prod.pem",
        "own/jchatmind/settings.txt",
    ]
    library.write(dict.fromkeys([*forbidden, outside / "a.txt"], "walrus"))
    library.write({".gitignore": "build/\n", "key.txt": f"walrus\n{PRIVATE_KEY}", "a.txt": "beaver"})
    (project / "file-link").symlink_to(outside / "a.txt")
    (project / "folder-link").symlink_to(outside)
    (project / "innocent.txt").symlink_to(project / ".env")
    library.converse(UserSpoke(f"walrus\n{PRIVATE_KEY}"))

    assert await library.find("walrus beaver") == ["a.txt"]
    assert b"walru" not in library.stored()


@pytest.mark.parametrize("rules", [".gitignore", "docs/.gitignore", "docs/deep/.gitignore", ".git/info/exclude"])
async def test_a_file_that_becomes_ignored_leaves_no_trace_and_can_come_back(library, rules):
    library.write({"docs/deep/a.txt": "walrus", ".gitignore": "", "docs/.gitignore": "", ".git/info/other": ""})
    await library.settle()
    assert await library.find("walrus") == ["docs/deep/a.txt"]

    library.write({rules: "a.txt\n"})
    assert await library.find("walrus") == []
    assert b"walru" not in library.stored()

    library.write({rules: ""})
    assert await library.find("walrus") == ["docs/deep/a.txt"]


async def test_a_file_is_dropped_once_dotenv_links_to_it(library, project):
    library.write({"conf/values.txt": "walrus"})
    await library.settle()
    assert await library.find("walrus") == ["conf/values.txt"]

    (project / ".env").symlink_to("conf/values.txt")

    assert await library.find("walrus") == []


async def test_a_folder_that_becomes_a_link_out_is_dropped(library, project):
    library.write({"docs/a.txt": "walrus"})
    await library.settle()
    assert await library.find("walrus") == ["docs/a.txt"]

    (project / "docs").symlink_to((project / "docs").rename(project.with_name("outside")))

    assert await library.find("walrus") == []


async def test_the_cache_is_not_indexed_when_it_lies_in_the_project(library, project, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(project / ".cache"))
    library.write({cache_folder() / "a.txt": "walrus"})

    assert await library.find("walrus") == []


async def test_an_api_key_is_neither_held_nor_shown(library):
    library.write({"a.py": f"walrus = '{KEY}'"})
    library.redactor.add([KEY])

    assert "walrus = '[redacted API key]'" in (await retrieve(library.open(), ToolLimits(), "walrus")).text
    assert b"zq81mm" not in library.stored()


@pytest.mark.parametrize("restarts", [True, False])
async def test_a_key_that_is_configured_later_is_taken_out(library, restarts):
    library.write({"a.py": f"walrus = '{KEY}'"})
    await library.settle()
    await library.find("walrus")

    library.redactor.add([KEY])
    if not restarts:
        assert KEY not in (await retrieve(library.retriever, ToolLimits(), "walrus")).text
    await library.find("something else", library.open() if restarts else None)

    assert b"zq81mm" not in library.stored()
    assert await library.find("walrus") == ["a.py"]


async def test_earlier_conversations_of_this_project_are_found(library, project):
    library.converse(UserSpoke("Call the release walrus"), ReplyReceived(AssistantMessage("Tagged as walrus")))
    library.converse(UserSpoke("walrus elsewhere"), folder=project.with_name("other"))
    library.converse(
        ReplyReceived(AssistantMessage("walrus discarded"), state="discarded"),
        ReplyReceived(AssistantMessage("walrus summed up"), purpose="summary"),
        CallFinished("call", "ok", "walrus from a tool"),
    )

    report = await retrieve(library.open(), ToolLimits(), "walrus")

    said = sorted((part.partition(" said on ")[0], part.partition(":\n")[2]) for part in report.text.split("\n\n"))
    assert said == [("The assistant", "Tagged as walrus"), ("The user", "Call the release walrus")]


async def test_a_message_is_found_only_once_it_has_left_the_context(library):
    library.in_context = [library.converse(UserSpoke("walrus")).entries[0].id]
    assert await library.texts("walrus") == []

    library.in_context = []
    assert await library.texts("walrus") == ["walrus"]


async def test_what_the_user_rewound_or_dropped_is_not_found(library):
    conversation = library.converse(*(UserSpoke(f"walrus {n}") for n in range(4)))
    _, second, third, _ = conversation.entries
    assert len(await library.texts("walrus")) == 4

    for event in (Rewound(third.id), ContextEdited(second.id, "drop"), UserSpoke("walrus 4")):
        conversation.record(event)

    assert sorted(await library.texts("walrus")) == ["walrus 0", "walrus 4"]


async def test_a_fork_repeats_nothing_and_a_deleted_conversation_leaves_no_trace(library):
    conversation = library.converse(UserSpoke("walrus"))
    fork(library.database, conversation.id, conversation.entries[0].id)
    assert await library.texts("walrus") == ["walrus"]

    for listing in listings(library.database):
        delete(library.database, listing)

    assert await library.texts("walrus") == []
    assert b"walru" not in library.stored()
