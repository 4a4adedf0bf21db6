import sqlite3
from contextlib import closing

from jchatmind_tui.config.folders import data_folder
from jchatmind_tui.core.proposals import Memo
from jchatmind_tui.store import database
from jchatmind_tui.store.catalogue import listings, open_database
from tests.knowledge.test_instructions import system_prompt_of
from tests.support.assistant import Assistant, reject


async def test_a_preference_stated_in_one_run_is_in_the_prompt_of_the_next(start, server, tmp_path):
    first = start()
    await first.use("remember", key="tests", value="Run them with pytest -q")
    await first.use("remember", key="语言", value="用中文回答", scope="user")
    elsewhere = Assistant(server, tmp_path)

    here, there = await system_prompt_of(start()), await system_prompt_of(elsewhere)
    await elsewhere.runtime.aclose()

    assert "- tests: Run them with pytest -q" in here and "- 语言: 用中文回答" in here
    assert "pytest" not in there.partition("Remembered")[2] and "用中文回答" in there


async def test_a_key_is_replaced_and_an_empty_value_forgets_it(start):
    assistant = start()
    for value in ("tabs", "spaces"):
        await assistant.use("remember", key="indent", value=value)
    change = assistant.questions[-1].proposal
    assert (change.memo, change.before) == (Memo("project", "indent", "spaces"), "tabs")

    await assistant.use("remember", key="indent", value="")

    assert "indent" not in await system_prompt_of(start())


async def test_the_policy_treats_it_as_a_write(start):
    outcomes = {}
    for name, settings in {
        "ask": {},
        "plan": {"mode": "plan"},
        "edit": {"mode": "edit"},
        "rule": {"allow": ("tool:remember",)},
    }.items():
        outcomes[name] = (await start(reject(), **settings).use("remember", key=name, value="x")).summary

    assert outcomes == {"ask": "rejected", "plan": "refused", "edit": "remembered", "rule": "remembered"}
    assert start().runtime.loaded["memory"] == ["edit", "rule"]


async def test_past_the_budget_nothing_is_kept_and_nothing_is_lost(start):
    assistant = start()
    await assistant.use("remember", key="first", value="word " * 500)

    refused = await assistant.use("remember", key="second", value="word " * 500)

    assert refused.outcome == "failed" and "Its keys: first" in refused.output
    assert start().runtime.loaded["memory"] == ["first"]


async def test_a_store_from_before_there_was_memory_gains_it_and_keeps_its_conversations(start, project):
    data_folder().mkdir(parents=True)
    with closing(sqlite3.connect(data_folder() / "conversations.db")) as old:
        old.executescript(f"{database.MIGRATIONS[0]}; PRAGMA user_version = 1")
        old.execute("INSERT INTO conversations VALUES ('old', ?, NULL, 'An old one', NULL, 1)", (str(project),))
        old.commit()

    assert (await start().use("remember", key="a", value="b")).outcome == "ok"
    with closing(open_database()) as store:
        assert listings(store, project)[-1].title == "An old one"
