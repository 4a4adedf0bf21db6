"""What each released version stored must open, whole, in every later one. Never rewrite these fixtures."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from jchatmind_tui import undo
from jchatmind_tui.config.folders import data_folder
from jchatmind_tui.store.catalogue import ConversationChoice, listings, open_database
from jchatmind_tui.store.drafts import Drafts
from jchatmind_tui.store.transcript import as_jsonl, from_jsonl, stored_transcript
from tests.support.script import says

STORES = Path(__file__).parents[1] / "fixtures/stores"


@pytest.fixture(params=sorted(STORES.glob("*.db")), ids=lambda path: path.stem)
def released(request, project):
    """Each was written in the folder /project, and has beside it that version's export of the conversation `shop`."""
    data_folder().mkdir(parents=True)
    copy = shutil.copy(request.param, data_folder() / "conversations.db")
    with contextlib.closing(sqlite3.connect(copy)) as database, database:
        for table in ("conversations", "typed", "memories"):
            database.execute(f"UPDATE {table} SET folder = ? WHERE folder = '/project'", (str(project),))
    return request.param.with_suffix(".jsonl")


def test_every_event_and_request_is_as_it_was_exported(released, project):
    then, now = from_jsonl(released), stored_transcript(open_database(), project, "shop")

    assert now.entries == then.entries
    for old, new in zip(released.read_text().splitlines()[1:], [*as_jsonl(now)][1:], strict=True):
        assert json.loads(old).items() <= json.loads(new).items()


async def test_it_goes_on_with_its_history_memory_and_drafts(released, project, start, server):
    server.will(says("Still here."))

    assert await start(choice=ConversationChoice(name="shop")).turn() == "answered"

    assert "价格以分为单位" in server.requests[0].messages[0]["content"]
    assert any("add() 算错了" in message["content"] for message in server.requests[0].messages)
    assert Drafts(open_database(), project).take_drafts() == ["Half a thought"]
    assert len(listings(open_database(), project)) == 2


def test_its_changes_can_be_undone(released, project):
    (project / "calc.py").write_bytes("# 加法\r\ndef add(a, b):\r\n    return a + b\r\n".encode("gbk"))
    (project / "calc.py").chmod(0o644)

    assert undo.run(project) == 0

    assert (project / "calc.py").read_bytes() == "# 加法\r\ndef add(a, b):\r\n    return a - b\r\n".encode("gbk")
