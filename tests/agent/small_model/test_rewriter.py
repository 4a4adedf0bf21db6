"""The embedded model's short files, with the scripted server in the engine's place."""

import threading

import pytest

from jchatmind_tui.core.events import Noticed
from tests.support.assistant import reject
from tests.support.script import call, calls, says, step

TEXT = "x = 1\ny = 2\nz = 3\n"
READ = calls("read_file", file_path="a.py")
GUESS = calls("edit_file", file_path="./a.py", old_string="GUESSED", new_string="2")
EDIT = calls("edit_file", file_path="a.py", old_string="x = 1", new_string="x = 7")
REWRITTEN = says("a.py:\n```python\nx = 5\ny = 2\nz = 3\n```")


@pytest.fixture
def source(project):
    (project / "a.py").write_bytes(TEXT.replace("\n", "\r\n").encode())
    return project / "a.py"


@pytest.mark.parametrize("opening", [[GUESS], [READ, GUESS]])
async def test_a_wish_to_change_a_short_file_becomes_a_plain_request_and_an_approved_write(
    embedded, server, source, opening
):
    server.will(*opening, REWRITTEN, says("Done."))
    assistant = embedded()

    assert await assistant.turn("Make x 5") == "answered"

    plain, last = server.requests[-2:]
    assert "tools" not in plain.body and plain.last == f"a.py:\n```\n{TEXT}```\n\nMake x 5"
    assert not any(stop in "a.py:\n```\nx = 5" for stop in plain.body["stop"])
    assert source.read_bytes() == b"x = 5\r\ny = 2\r\nz = 3\r\n" and len(assistant.questions) == 1
    assert b"GUESSED" not in last.raw and assistant.events(Noticed)[-1].code == "rewriting"


@pytest.mark.parametrize(
    "reply", [says("I cannot."), says(f"```\n{TEXT}```"), says("```\nx = 5\ny = 2", finish="length")]
)
async def test_a_rewrite_that_is_missing_unchanged_or_cut_off_gives_way_to_an_ordinary_step(
    embedded, server, source, reply
):
    server.will(GUESS, reply, EDIT, says("Done."))

    await embedded().turn()

    assert source.read_text() == TEXT.replace("1", "7")


async def test_a_rejected_rewrite_is_not_tried_again(embedded, server, source):
    server.will(GUESS, REWRITTEN, EDIT, says("Sorry."))
    assistant = embedded(reject("Use 7"))

    await assistant.turn()

    assert len(assistant.questions) == 2 and source.read_text() == TEXT


@pytest.mark.parametrize("name", ["spec.md", "说明.md", "文档/spec.v2.md"])
async def test_each_file_is_rewritten_in_turn_beside_those_that_the_request_names(
    embedded, server, source, project, name
):
    (project / "文档").mkdir()
    (project / "b.py").write_text("b = 1\n")
    (project / name).write_text("All must be 5.")
    both = step(*GUESS.calls, call("write_file", file_path="b.py", content="GUESSED"))
    server.will(both, REWRITTEN, says("```\nb = 5"), says("Done."))

    await embedded().turn(f"按照{name}修改")

    assert all("All must be 5." in request.last for request in server.requests[1:3])
    assert source.read_text().startswith("x = 5") and (project / "b.py").read_text() == "b = 5\n"


@pytest.mark.parametrize("more", ["# padding\n" * 300, "# ```\n"])
async def test_a_long_or_fenced_file_is_edited_as_usual(embedded, server, source, more):
    source.write_text(TEXT + more)
    server.will(GUESS, EDIT, says("Done."))

    await embedded().turn()

    assert source.read_text() == TEXT.replace("1", "7") + more


async def test_a_follow_up_about_a_file_read_earlier_is_edited_as_usual(embedded, server, source):
    server.will(READ, says("Shall I?"), EDIT, says("Done."))
    assistant = embedded()

    await assistant.turn("Look at x")
    await assistant.turn("Yes")

    assert source.read_text() == TEXT.replace("1", "7")


async def test_a_secret_that_the_user_withholds_is_not_sent_for_rewriting(embedded, server, project):
    (project / ".env").write_text("PASSWORD=hunter2\n")
    server.will(calls("write_file", file_path=".env", content="A=1"), says("I may not."))

    await embedded(reject()).turn()

    assert not any(b"hunter2" in request.raw for request in server.requests)


async def test_a_rewrite_that_changes_most_lines_a_little_lands(embedded, server, source):
    source.write_text("from shop import cost\n\ndef bill(items):\n    return round(cost(items), 2)\n")
    renamed = source.read_text().replace("cost", "net_price")
    server.will(GUESS, says(f"```\n{renamed}```"), says("Done."))

    await embedded().turn()

    assert source.read_text() == renamed


async def test_a_model_that_asks_the_user_to_make_its_call_is_sent_back(embedded, server, source):
    server.will(READ, says("To do that, please call the edit_file function."), GUESS, REWRITTEN, says("Done."))

    await embedded().turn()

    assert "Only you can call tools" in server.requests[2].last and source.read_text().startswith("x = 5")


PADDING = "".join(f"def helper_{number}():\n    return {number}\n\n\n" for number in range(80))
CART = PADDING + "class Cart:\n    def total(self):\n        return 1\n\n    def count(self):\n        return 1\n"


@pytest.mark.parametrize("opening", [[GUESS], [READ, GUESS]])
async def test_of_a_long_file_only_the_function_that_the_request_names_is_read_and_rewritten(
    embedded, server, source, opening
):
    source.write_text(CART)
    server.will(*opening, says("```python\ndef total(self):\n    return 5\n```"), says("Done."))

    await embedded().turn("让a.py的total返回5")

    assert source.read_text() == CART.replace("total(self):\n        return 1", "total(self):\n        return 5")
    assert not any(b"helper_" in request.raw for request in server.requests)


async def test_a_rewrite_that_loses_the_function_is_not_proposed(embedded, server, source):
    source.write_text(CART)
    server.will(GUESS, says("```python\nreturn 5\n```"), says("I could not."))
    assistant = embedded()

    await assistant.turn("Make total in a.py return 5")

    assert not assistant.questions and source.read_text() == CART


@pytest.mark.parametrize(
    ("request_text", "reads"),
    [("Explain total and count in a.py", [READ]), ("Explain a.py", [READ]), ("Who calls total in a.py?", [READ, READ])],
)
async def test_the_rest_of_a_long_file_can_still_be_read(embedded, server, source, request_text, reads):
    source.write_text(CART)
    server.will(*reads, says("Here it is."))

    await embedded().turn(request_text)

    assert "helper_0" in server.requests[-1].last


async def test_an_edit_after_a_search_stands_if_it_fits_one_place(embedded, server, source):
    server.will(calls("search", pattern="x = 1"), EDIT, says("Done."))

    await embedded().turn("Make x 7")

    assert source.read_text() == TEXT.replace("1", "7")


async def test_an_edit_after_a_search_becomes_a_rewrite_if_it_fits_several_places(embedded, server, source):
    unclear = calls("edit_file", file_path="a.py", old_string="=", new_string="= 5")
    server.will(calls("search", pattern="x = 1"), unclear, REWRITTEN, says("Done."))

    await embedded().turn("Make x 5")

    assert source.read_text() == TEXT.replace("1", "5")


@pytest.mark.parametrize(("had", "label"), [("", "# a.py\n"), ("", "a.py:\n"), ("# a.py\n", "# a.py\n")])
async def test_a_rewrite_adds_no_line_with_the_name_of_the_file(embedded, server, source, had, label):
    source.write_text(had + TEXT)
    server.will(GUESS, says(f"```\n{label}x = 5\ny = 2\nz = 3\n```"), says("Done."))

    await embedded().turn("Make x 5")

    assert source.read_text() == had + TEXT.replace("1", "5")


async def test_a_long_write_of_an_unseen_file_is_not_waited_for(embedded, server, source):
    never_ends = step(call("write_file", file_path="a.py", content="GUESSED\n" * 100), gate=threading.Event())
    server.will(never_ends, REWRITTEN, says("Done."))

    try:
        assert await embedded().turn("Make x 5") == "answered"
    finally:
        never_ends.gate.set()

    assert source.read_text() == TEXT.replace("1", "5")
    assert b"GUESSED" not in server.requests[-1].raw


async def test_a_long_write_of_a_new_file_is_heard_to_its_end(embedded, server, project):
    server.will(calls("write_file", file_path="new.py", content="n = 1\n" * 100), says("Done."))

    await embedded().turn("Create new.py")

    assert (project / "new.py").read_text() == "n = 1\n" * 100
