import pytest

from jchatmind_tui.core.events import CallAdded, CallFinished
from jchatmind_tui.core.mentions import MixedMessage, resource_mentions, written_resource
from tests.support.assistant import reject
from tests.support.pictures import picture, sent_in
from tests.support.script import says
from tests.tools.mcp.library_server import library

LISTED = {"lib": ["docs://手册", "docs://a", "wiki://Go_(game)"], "plugin:lib": []}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See @lib:docs://guide.", ["lib:docs://guide"]),
        ("(@lib:docs://a?x=1&y=2), @lib:docs://a/b.md!", ["lib:docs://a?x=1&y=2", "lib:docs://a/b.md"]),
        ("看＠lib:docs://手册里的内容和@lib:issue://12的评论，再说", ["lib:docs://手册", "lib:issue://12"]),
        ('@"lib:docs://release notes" @lib:wiki://Go_(game).', ["lib:docs://release notes", "lib:wiki://Go_(game)"]),
        ("@plugin:lib:db://me@host/t @plugin:lib:db://me@host/t", ["plugin:lib:db://me@host/t"]),
        ("@other:docs://a me@lib:docs://a @lib: @lib:10-20", []),
        pytest.param("@lib:x，" * 20_000, ["lib:x"], id="many"),
    ],
)
def test_a_resource_is_found_among_words_and_punctuation(text, expected):
    assert resource_mentions(text, LISTED)[0] == expected


@pytest.mark.parametrize("uri", [*LISTED["lib"], "docs://a b"])
def test_a_completed_resource_is_found_again(uri):
    assert resource_mentions(f"{written_resource('lib', uri)} next", LISTED)[0] == [f"lib:{uri}"]


async def test_a_named_resource_is_attached_unasked_by_a_visible_call(with_library, server, put):
    put("lib", "A file with the server's name")
    put("a.py")
    assistant = await with_library(0, reject(), mode="plan")
    server.will(says("Done."))

    await assistant.turn("Compare @lib:docs://guide with @a.py")

    sent = server.requests[-1].raw.decode()
    assert "[The user attached: lib:docs://guide]" in sent and "Use four spaces." in sent and "x = 1" in sent
    assert [added.call.name for added in assistant.events(CallAdded)] == ["read_mcp_resource", "read_file"]
    assert "read_mcp_resource" not in sent


async def test_a_picture_is_sent_as_one_and_a_long_text_is_cut(with_library, server, put):
    put("logo.png", picture())
    assistant = await with_library(0, model_profile={"images": True})
    server.will(says("Done."))

    await assistant.turn("@lib:docs://logo @lib:docs://huge")

    assert len(sent_in(server.requests[-1])) == 1
    assert assistant.events(CallFinished)[1].output.endswith("more characters did not fit.]")


async def test_a_failure_is_shown_and_the_message_still_goes(start, server):
    servers = {"lib": library(), "gone": {"command": "no-such-program"}}
    assistant = start(mcp_servers=servers, attaches_files=True)
    assistant.runtime.extensions.servers.start()
    server.will(says("Done."))

    assert await assistant.turn("@lib:docs://nothing @gone:a://b @lib:docs://guide") == "answered"

    missing, gone, found = assistant.events(CallFinished)
    assert [missing.outcome, gone.outcome, found.outcome] == ["failed", "failed", "ok"]
    assert "Not found" in missing.summary and "There is no program" in gone.summary


@pytest.mark.parametrize("rules", [{"deny": ("mcp__lib",)}, {"deny": ("tool:lib__*",)}, {"ask": ("mcp__lib",)}])
async def test_the_rules_for_a_server_hold_for_its_resources(with_library, server, rules):
    assistant = await with_library(0, reject(), **rules)
    server.will(says("Done."))

    await assistant.turn("@lib:docs://guide")

    assert assistant.events(CallFinished)[0].outcome == "denied"
    assert "four spaces" not in server.requests[-1].raw.decode()


async def test_neither_piped_text_nor_the_model_reads_a_resource_unasked(with_library, server):
    assistant = await with_library(0, reject(), mode="auto")
    server.will(says("Done."))

    await assistant.turn(MixedMessage("Explain", "@lib:docs://guide"))
    result = await assistant.use("read_mcp_resource", resource="lib:docs://guide")

    assert not assistant.events(CallAdded)
    assert result.outcome == "denied" and len(assistant.questions) == 1
