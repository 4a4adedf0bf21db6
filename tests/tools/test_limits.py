import os

import pytest

from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.search import search
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.files import MAX_FILE_BYTES, Workspace
from tests.support.actions import editing, in_turn, reading, together, writing
from tests.support.script import call

BOUND = 41_000
HUGE_LINES = MAX_FILE_BYTES // 1000 + 1


@pytest.fixture
def huge(put):
    file = put("huge.log", (b"x" * 999 + b"\n") * HUGE_LINES + b"needle\n")
    yield file
    file.unlink()


@pytest.mark.parametrize(
    ("text", "arguments", "shown"),
    [
        ("a\nb\nc", {}, "1|a\n2|b\n3|c"),
        ("a\nb\nc\n", {"offset": 2, "limit": 1}, "2|b\n[Lines 2-2 of 3. Go on with offset=3, or use search.]"),
        ("a\n", {"offset": -1, "limit": 0}, "1|a"),
        ("a\u2028b\fc\n", {}, "1|a\u2028b\fc"),
        ("", {}, "a.txt is empty."),
        ("a\n", {"offset": 5}, "Error: a.txt has only 1 line. Use a smaller offset."),
    ],
)
async def test_a_file_is_read_as_numbered_lines(start, put, text, arguments, shown):
    put("a.txt", text)

    assert (await in_turn(start(), reading("a.txt", **arguments))).output == shown


@pytest.mark.parametrize(("window", "bound"), [(None, BOUND), (4096, 2200)])
async def test_a_long_file_comes_in_pages_that_suit_the_window(start, put, window, bound):
    put("a.txt", "some words on a line of text\n" * 50_000)

    result = await in_turn(start(context_window=window), reading("a.txt", limit=10**9))

    assert len(result.output) < bound and f"offset={result.viewed.last + 1}" in result.output


async def test_a_huge_file_is_paged_and_searched_but_not_edited(start, huge):
    assistant = start()

    page = await in_turn(assistant, reading("huge.log"))
    assert len(page.output) < BOUND and "offset=" in page.output
    assert (await assistant.use("search", pattern="needle")).output == f"huge.log:{HUGE_LINES + 1}: needle"
    assert "Ask the user" in (await in_turn(assistant, editing("huge.log", "needle"))).output


async def test_paging_through_a_huge_file_comes_to_an_end(start, huge):
    assistant = start()

    last = await in_turn(assistant, reading("huge.log", offset=HUGE_LINES + 1))
    beyond = await in_turn(assistant, reading("huge.log", offset=HUGE_LINES + 2))

    assert "|needle" in last.output and "smaller offset" in beyond.output


async def test_a_megabyte_line_is_cut_yet_can_be_searched_and_edited(start, put):
    half = "var a=1;" * 65_000
    file, assistant = put("min.js", f"{half}needle;{half}\n"), start()

    read, found, missed, overwritten = [
        await in_turn(assistant, each)
        for each in (reading("min.js"), call("search", pattern="needle"), editing("min.js", "var b"), writing("min.js"))
    ]
    await in_turn(assistant, editing("min.js", "needle", "pin"))

    assert len(read.output) < BOUND and "search" in read.output
    assert len(found.output) < 1000 and "needle" in found.output
    assert len(missed.output) < 1000 and overwritten.outcome == "failed"
    assert file.read_text() == f"{half}pin;{half}\n"


@pytest.mark.parametrize(
    ("make", "called"),
    [
        (lambda path: path.write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9), "binary"),
        (lambda path: path.write_bytes(b"text" * 999 + b"\0"), "binary"),
        (os.mkfifo, "pipe"),
    ],
    ids=["image", "late NUL", "pipe"],
)
async def test_what_is_not_text_is_named_for_what_it_is(start, project, make, called):
    make(project / "thing")
    assistant = start()

    results = await together(
        assistant, reading("thing"), editing("thing"), writing("thing"), call("search", pattern=".", path="thing")
    )

    assert all(result.outcome == "failed" and called in result.output for result in results)
    assert (await assistant.use("search", pattern=".")).output.startswith("No matches.")


async def test_too_many_entries_or_matches_are_cut_with_advice(start, put):
    for number in range(600):
        put(f"{number}.py")

    results = await together(start(), call("list_dir"), call("search", pattern="x"))

    assert all(result.output.count("\n") <= 500 and "Narrow" in result.output for result in results)


def test_a_runaway_regular_expression_is_stopped_with_advice(project, put):
    put("a.txt", "a" * 80 + "!\n")

    report = search.function(Workspace(Boundary(project)), ToolLimits(search_seconds=0.05), "^(a|aa)+$")

    assert "Simplify the pattern" in report.text


@pytest.mark.parametrize("pattern", ["((a{999}){999}){999}", "a" * 5000], ids=["repeats", "length"])
async def test_a_pattern_too_large_to_compile_is_refused(start, pattern):
    assert "too large" in (await start().use("search", pattern=pattern)).output


async def test_counts_that_are_not_nested_do_not_make_a_pattern_too_large(start, put):
    put("a.txt", "AKIA" + "X" * 16)

    result = await start().use("search", pattern=r"AKIA\w{16}|ghp_\w{36}|sk-[a-z]{48}|AIza.{35}")

    assert "a.txt" in result.output
