"""The embedded model opens a turn with a path that does not exist."""

import pytest

from jchatmind_tui.core.events import Noticed
from jchatmind_tui.knowledge.retrieval.cache import index_path
from tests.support.script import call, calls, says, step

FINES = "def fine(days_late):\n    return days_late * 20"
MISSING = "Error: settings.py does not exist"


@pytest.fixture(autouse=True)
def files(put):
    put("a.py", "x = 1\ny = 2\n")
    put("app/fines.py", f"{FINES}\n")
    put("config/database.yml", "port: 5432\n")


@pytest.fixture
def first_results(embedded, server):
    """What the model gets back when it answers a request with a read of `path`."""

    async def first_results(request, path="settings.py", **settings):
        server.will(calls("read_file", file_path=path), says("Done."))
        await embedded(**settings).turn(request)
        return "\n".join(server.requests[-1].results)

    return first_results


@pytest.mark.parametrize(
    ("request_text", "result"),
    [
        ('Change "y = 2" to "y = (3)"', "a.py:2: y = 2"),
        ("把“y = 2”改掉", "a.py:2: y = 2"),
        ("把some_name改掉", "No matches."),
        ("Raise the fine for a late book", FINES),
        ("Change the timeout", MISSING),
        ("Change some_name in settings.py", MISSING),
        ("Raise the fine in a.py", MISSING),
    ],
)
async def test_an_invented_path_becomes_a_look_at_what_the_request_is_about(first_results, request_text, result):
    assert (await first_results(request_text)).startswith(result)


async def test_the_invented_name_finds_the_file_for_a_request_in_chinese(first_results):
    assert await first_results("把数据库的端口改成 5433", "database.py") == "port: 5432"


async def test_a_name_that_is_copied_from_the_sample_call_finds_nothing(first_results, put):
    put("count.go", "package main\n")

    assert (await first_results("写一个脚本", "main.py")).startswith("Error: main.py does not exist")


@pytest.mark.parametrize("path", ["fines.py", "Fines.py"])
async def test_a_file_that_the_user_named_without_its_folder_is_read(first_results, path):
    assert await first_results(f"在{path}里改成 25", path) == FINES


@pytest.mark.parametrize(
    ("path", "text"), [("database.yaml", "port: 5432"), ("config/database.ini", "port: 5432"), ("fines.py", FINES)]
)
async def test_an_edit_finds_a_file_with_another_extension_if_none_has_the_name(embedded, server, put, path, text):
    put("docs/fines.md")
    server.will(calls("edit_file", file_path=path, old_string="1", new_string="2"), says("Done."))

    await embedded().turn(f"Change {path}")

    assert server.requests[-1].results == [text]


@pytest.mark.parametrize("path", ["ines.py", "fine.py", "fines.json", "docs/fines.py", "twice.py"])
async def test_no_other_file_stands_in_for_one_that_the_user_named(first_results, put, path):
    put("one/twice.py")
    put("two/twice.py")

    assert (await first_results(f"What is the fine in {path}?", path)).startswith(f"Error: {path} does not exist")


async def test_of_a_long_file_only_the_passage_that_matches_is_read(first_results, put):
    paragraphs = [f"Rule {number} says nothing new." for number in range(400)]
    paragraphs[250] = "The canteen opens at noon."
    put("rules.txt", "\n\n".join(paragraphs))

    result = await first_results("Open the canteen earlier")

    assert "opens at noon" in result and len(result) < 2000


@pytest.mark.parametrize(("request_text", "path"), [("Raise the fine", "settings.py"), ("Fix fines.py", "fines.py")])
async def test_a_file_that_may_not_be_read_is_not_found(first_results, server, request_text, path):
    result = await first_results(request_text, path, deny=["read:app/"])

    assert result.startswith(f"Error: {path} does not exist") and b"app/fines" not in server.requests[-1].raw


async def test_with_an_index_that_cannot_be_used_the_model_gets_the_usual_error(first_results, project):
    index_path(project).mkdir(parents=True)

    assert (await first_results("Raise the fine")).startswith(MISSING)


async def test_only_the_first_step_is_replaced(embedded, server):
    server.will(*[calls("read_file", file_path="settings.py")] * 2, says("No idea."))

    await embedded().turn("Raise the fine")

    first, second = server.requests[-1].results
    assert first == FINES and second.startswith(MISSING)


async def test_a_file_that_is_found_is_changed_only_if_the_model_still_wants_that(embedded, server, project):
    server.will(calls("edit_file", file_path="fees.py", old_string="10", new_string="25"), says("Not this one."))
    assistant = embedded()

    await assistant.turn("Raise the fine")

    assert (project / "app/fines.py").read_text() == f"{FINES}\n" and len(server.requests) == 2
    assert [notice.code for notice in assistant.events(Noticed)] == ["search_first"]


async def test_a_write_to_a_file_that_the_same_step_takes_to_exist_makes_no_new_file(embedded, server, project):
    guesses = step(call("read_file", file_path="fees.py"), call("write_file", file_path="fees.py", content="25"))
    server.will(guesses, says("Done."))

    await embedded().turn("Raise the fine")

    assert server.requests[-1].results == [FINES] and not (project / "fees.py").exists()


async def test_a_new_file_may_have_the_name_of_another(embedded, server, project):
    server.will(calls("write_file", file_path="fines.py", content="x = 1\n"), says("Done."))

    await embedded().turn("Create fines.py")

    assert (project / "fines.py").exists()
