import sqlite3
from contextlib import closing

import pytest

from jchatmind_tui.config.folders import data_folder
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import (
    CallFinished,
    CallStarted,
    FilesChanged,
    ReplyReceived,
    RequestSent,
    TurnStarted,
    UserSpoke,
)
from jchatmind_tui.core.messages import AssistantMessage, ToolCall
from jchatmind_tui.store.catalogue import ConversationChoice, choose, listings, open_database
from tests.support.script import calls, says

LATEST = ConversationChoice(latest=True)


@pytest.fixture
def database():
    with closing(open_database()) as database:
        yield database


@pytest.fixture
def converse(start, server):
    """One whole run of the program. Returns its log."""

    async def converse(text, choice=None):
        server.will(says("Noted.", reasoning="Hm"))
        assistant = start(choice=choice)
        await assistant.turn(text)
        await assistant.runtime.aclose()
        return assistant.log

    return converse


async def test_a_resumed_conversation_has_the_same_entries_each_pointing_at_the_one_before(start, converse):
    await converse("One")
    entries = (await converse("Two", LATEST)).entries

    assert start(choice=LATEST).log.entries == entries
    assert [entry.parent_id for entry in entries] == [None, *(entry.id for entry in entries[:-1])]
    assert (entries[0].turn, entries[-1].turn) == (1, 2)


async def test_reasoning_goes_back_after_a_restart(server, converse):
    await converse("One")
    await converse("Two", LATEST)

    assert server.requests[-1].messages[2] == {"role": "assistant", "content": "Noted.", "reasoning_content": "Hm"}


async def test_a_conversation_is_found_as_the_latest_by_its_id_or_by_its_name(converse, database, project):
    named = await converse("One", ConversationChoice(name="work"))
    latest = await converse("Two")

    assert choose(database, project, LATEST).id == latest.id
    for choice in (
        ConversationChoice(id=named.id),
        ConversationChoice(id=named.id[:8]),
        ConversationChoice(id="work"),
        ConversationChoice(name="work"),
    ):
        assert choose(database, project, choice).id == named.id


async def test_conversations_belong_to_their_folder(converse, database, tmp_path):
    log = await converse("One", ConversationChoice(name="work"))

    assert log.id not in [choose(database, tmp_path, choice).id for choice in (LATEST, ConversationChoice(name="work"))]
    with pytest.raises(SetupError, match="belongs to"):
        choose(database, tmp_path, ConversationChoice(id=log.id))


async def test_only_conversations_in_which_something_was_said_are_listed(start, converse, database, project):
    await converse("One")
    await converse("Two\nlines")
    start(choice=ConversationChoice(name="silent"))

    assert [listing.title for listing in listings(database, project)] == ["Two lines", "One"]


async def test_a_conversation_is_open_in_one_place_at_a_time(start):
    first = start(choice=ConversationChoice(name="work"))
    with pytest.raises(SetupError, match="open in another"):
        start(choice=ConversationChoice(name="work"))

    await first.runtime.aclose()

    assert start(choice=ConversationChoice(name="work")).log.id == first.log.id


async def test_only_the_user_can_read_the_store(database, converse):
    await converse("One")

    assert {path.stat().st_mode & 0o777 for path in data_folder().glob("conversations.db*")} == {0o600}
    assert database.query("PRAGMA journal_mode") == [("wal",)]


async def test_a_call_that_a_crash_left_unfinished_has_an_unknown_outcome_and_never_runs(start, server, project):
    begun, waiting = (ToolCall("write_file", '{"file_path": "a.txt", "content": "x"}') for _ in range(2))
    crashed = start()
    reply = ReplyReceived(AssistantMessage(calls=(begun, waiting)))
    for event in (TurnStarted("edit"), UserSpoke("Write"), RequestSent("scripted"), reply, CallStarted(begun.id)):
        crashed.log.record(event)
    await crashed.runtime.aclose()
    await start(choice=LATEST).runtime.aclose()
    server.will(says("I will check."))

    resumed = start(choice=LATEST)
    await resumed.turn()

    assert [result.outcome for result in resumed.events(CallFinished)] == ["unknown", "cancelled"]
    assert "unknown" in server.requests[0].results[0] and not (project / "a.txt").exists()


async def test_every_request_can_be_shown_as_it_was_sent_even_after_reopening(start, server, converse):
    await converse("你好")
    await converse("Elsewhere")
    first = (await converse("Two", LATEST)).id
    server.will(calls("list_dir"), says("Empty."))
    other_model = start(choice=ConversationChoice(id=first), model="other")
    await other_model.turn()
    await other_model.runtime.aclose()

    log = start(choice=LATEST).log

    sent = [log.requests.body(entry.id) for entry in log.entries if isinstance(entry.event, RequestSent)]
    assert sent == [request.raw for request in server.requests[1:]]


@pytest.mark.parametrize("tool_choice", [None, "required"])
async def test_the_store_grows_with_what_is_said_not_with_what_is_sent(start, server, database, tool_choice):
    assistant = start(tool_choice=tool_choice)
    for _ in range(10):
        server.will(calls("list_dir"), says("word " * 400))
        await assistant.turn()

    [(kept,)] = database.query("SELECT sum(length(new_bytes)) FROM requests")
    assert kept < 1.1 * len(server.requests[-1].raw)


async def test_a_write_keeps_its_bytes_before_and_after_once_each(start, project, database):
    (project / "a.txt").write_bytes(b"one\r\n")
    assistant = start()

    await assistant.use("edit_file", file_path="a.txt", old_string="one", new_string="two")
    await assistant.use("edit_file", file_path="a.txt", old_string="two", new_string="one")

    [change] = assistant.events(FilesChanged)[0].files
    assert [assistant.log.contents.fetch(s).data for s in (change.before, change.after)] == [b"one\r\n", b"two\r\n"]
    assert database.query("SELECT count(*) FROM contents") == [(2,)]


def test_a_store_from_a_newer_version_is_refused(database):
    with closing(sqlite3.connect(database.path)) as connection:
        connection.execute("PRAGMA user_version = 999")

    with pytest.raises(SetupError, match="newer"):
        open_database()
