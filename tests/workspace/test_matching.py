import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jchatmind_tui.workspace.matching import find
from tests.support.actions import editing, in_turn, reading, together

SPACES = "def f(x):\n    if x:\n        return 1\n    return 0\n"
TABS = SPACES.replace("    ", "\t")


async def test_an_exact_match_wins_over_one_that_differs_in_whitespace(start, put):
    file = put("a.py", "x=1\nx = 1\n")

    result = await in_turn(start(), editing("a.py", "x = 1", "x = 2"))

    assert file.read_bytes() == b"x=1\nx = 2\n" and "ignoring" not in result.output


LOOSE = {
    "spaces for tabs": (
        TABS,
        "    if x:\n        return 1",
        "    if x:\n        for y in x:\n            go(y)\n        return 1",
        "def f(x):\n\tif x:\n\t\tfor y in x:\n\t\t\tgo(y)\n\t\treturn 1\n\treturn 0\n",
    ),
    "tabs for spaces": (SPACES, "\t\treturn 1\n", "\t\treturn 2\n", SPACES.replace("1", "2")),
    "no margin": (
        SPACES,
        "if x:\n    return 1",
        "if x:\n    go()\n    return 1",
        SPACES.replace("x:\n", "x:\n        go()\n"),
    ),
    "two for four": (SPACES, "  if x:\n    return 1", "  if x:\n    return 2", SPACES.replace("1", "2")),
    "a dedent": (TABS, "        return 1", "        go()\n    stop()", TABS.replace("return 1", "go()\n\tstop()")),
    "a deeper line": (
        TABS,
        "    return 0",
        "    else:\n        return 0",
        TABS.replace("return 0", "else:\n\t\treturn 0"),
    ),
    "trailing spaces": ("a = 1  \nb = 2\nc\n", "a = 1\nb = 2", "a = 1\nb = 3", "a = 1  \nb = 3\nc\n"),
    "inner spaces": ("y = f(a,b) + 1\n", "f(a, b)", "g(a, b)", "y = g(a, b) + 1\n"),
    "a forgotten blank line": ("a = 1\n\nb = 2\n", "a = 1\nb = 2", "a = 1\nb = 3", "a = 1\n\nb = 3\n"),
    "a deletion": (TABS, "    if x:\n        return 1\n", "", "def f(x):\n\treturn 0\n"),
    "crlf": ("if x:\r\n\ta\r\n", "if x:\n    a", "if x:\n    a\n    b", "if x:\r\n\ta\r\n\tb\r\n"),
}


@pytest.mark.parametrize(("before", "old", "new", "after"), LOOSE.values(), ids=LOOSE)
async def test_a_match_but_for_whitespace_is_applied_in_the_files_style(start, put, before, old, new, after):
    file = put("a.py", before)

    result = await in_turn(start(), editing("a.py", old, new))

    assert file.read_bytes().decode() == after and "whitespace" in result.output


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (SPACES, "2|    if x:\n3|        return 1", "2|    if x:\n3|        return 2", SPACES.replace("1", "2")),
        (SPACES, "2|    if x:\n3|        return 1", "    if x:\n        return 2", SPACES.replace("1", "2")),
        (TABS, "     3\t\t\treturn 1", "     3\t\t\treturn 2", TABS.replace("1", "2")),
        (SPACES, "3:         return 1", "        return 2", SPACES.replace("1", "2")),
        ("a\n\nb\n", "1|a\n2|\n3|b", "1|a\n2|\nnew\n3|b", "a\n\nnew\nb\n"),
        ("d = {\n    404: 'a',\n}\n", "2|    404: 'a',", "    404: 'b',", "d = {\n    404: 'b',\n}\n"),
        ("port\n80\n", "2|80", "8080", "port\n8080\n"),
    ],
)
async def test_copied_line_numbers_stay_out_of_the_file_and_real_numbers_stay_in(start, put, before, old, new, after):
    file = put("a.py", before)

    result = await in_turn(start(), editing("a.py", old, new))

    assert file.read_bytes().decode() == after and "line numbers" in result.output


@pytest.mark.parametrize(
    ("text", "old", "lines"),
    [
        ("x = 1\ny\nx = 1\n", "x = 1", "lines 1, 3"),
        ("\tx = 1\ny\n  x = 1\n", "x=1", "lines 1, 3"),
        ("a\na\na\n", "a\na", "lines 1, 2"),
        ("a\n" * 5000, "a", "more than 10"),
    ],
    ids=["exact", "loose", "overlapping", "thousands"],
)
async def test_an_ambiguous_match_is_refused_with_its_lines(start, put, text, old, lines):
    file = put("a.py", text)

    result = await in_turn(start(), editing("a.py", old, "z"))

    assert result.outcome == "failed" and lines in result.output and file.read_text() == text


@pytest.mark.parametrize("old", ["x = 1", "x=1"])
async def test_replace_all_changes_every_place_and_counts_them(start, put, old):
    file = put("a.py", "x = 1\r\n\tx = 1\nx = 1")

    result = await in_turn(start(), editing("a.py", old, "y", replace_all=True))

    assert file.read_bytes() == b"y\r\n\ty\ny" and "3 places" in result.output


@pytest.mark.parametrize("old", ["re turn 1", "return1", "eturn  1", "RETURN 1", "", "\t"])
async def test_text_that_differs_in_more_than_whitespace_does_not_match(start, put, old):
    file = put("a.py", SPACES)

    assert (await in_turn(start(), editing("a.py", old, "z"))).outcome == "failed"
    assert file.read_text() == SPACES


async def test_a_miss_shows_the_nearest_text(start, put):
    put("a.py", "import os\n" * 40 + "def total(prices):\n    return sum(prices)\n")

    result = await in_turn(start(), editing("a.py", "def total(price):\n    return sum(price)", "z"))

    assert "line 41" in result.output and "def total(prices):\n    return sum(prices)" in result.output


@pytest.mark.parametrize("path", ["helpers.py", "src/helper.py", "lib/Helpers.py", "lib\\helpers.py", "../helpers.py"])
async def test_a_missing_path_suggests_the_real_one(start, put, path):
    put("src/helpers.py"), put("src/main.py")

    results = await together(start(), reading(path), editing(path))

    assert all("Did you mean src/helpers.py?" in result.output for result in results)


async def test_two_edits_in_one_step_are_one_change_and_one_question(start, put):
    file, assistant = put("a.py", "a = 1\r\nb = 3\r\n"), start()

    await together(assistant, editing("a.py", "a = 1", "a = 2"), editing("a.py", "2\nb = 3", "2\nb = 4"))

    [question] = assistant.questions
    [change] = question.proposal.files
    assert file.read_bytes() == change.after.data == b"a = 2\r\nb = 4\r\n"


async def test_an_edit_that_misses_does_not_stop_its_neighbour(start, put):
    file = put("a.py")

    results = await together(start(), editing("a.py", "nowhere"), editing("a.py"))

    assert [result.outcome for result in results] == ["failed", "ok"] and file.read_text() == "x = 2\n"


SPACING = st.sampled_from(["", " ", "    ", "\t", "\n", "\n \n\t"])


@settings(max_examples=100)
@given(gaps=st.lists(SPACING, min_size=9, max_size=9))
def test_however_an_edit_is_spaced_its_words_land_and_its_surroundings_stay(gaps):
    text = "top\n{}one\n{}two{}\nend\n".format(*gaps)
    old, new = "{}one\n{}two{}".format(*gaps[3:]), "{}one\n{}new\n{}two".format(*gaps[6:])

    [(start, end, written)] = find("a", text, old, new).replacements

    assert "".join(written.split()) == "onenewtwo" and text[start:end].split() == ["one", "two"]


INVISIBLE = {
    "a decomposed letter": ("s = 'cafe\u0301' + 1\n", "'café' + 1", "'café' + 2", "s = 'cafe\u0301' + 2\n"),
    "a composed letter": ("s = 'café' + 1\n", "'cafe\u0301' + 1", "'cafe\u0301' + 2", "s = 'café' + 2\n"),
    "the letter itself": ("cafe\u0301 noir\n", "café noir", "thé noir", "thé noir\n"),
    "kana in a sentence": ("これか\u3099テスト1です\n", "がテスト1", "がテスト2", "これか\u3099テスト2です\n"),
    "a no-break space": ("Prix\u00a0: 1\u202f€\n", "Prix : 1 €", "Prix : 2 €", "Prix\u00a0: 2\u202f€\n"),
    "a wide space": ("姓名\u3000年龄 1\n", "姓名 年龄 1", "姓名 年龄 2", "姓名\u3000年龄 2\n"),
    "a zero-width space": ("pass\u200bword\u200b = 1\n", "password = 1", "password = 2", "pass\u200bword\u200b = 2\n"),
    "an emoji's selector": ("⚠\ufe0f 1\n", "⚠ 1", "⚠ 2", "⚠\ufe0f 2\n"),
    "a Markdown line break": ("one 1  \ntwo 1  \n", "one 1\ntwo 1", "one 2\ntwo 2", "one 2  \ntwo 2  \n"),
}


@pytest.mark.parametrize(("before", "old", "new", "after"), INVISIBLE.values(), ids=INVISIBLE)
async def test_a_loose_match_keeps_the_invisible_characters_that_the_edit_kept(start, put, before, old, new, after):
    file = put("a.txt", before)

    await in_turn(start(), editing("a.txt", old, new))

    assert file.read_text() == after


async def test_a_match_never_parts_a_letter_from_its_accent(start, put):
    file = put("a.txt", "cafe\u0301\ncafe\n")

    await in_turn(start(), editing("a.txt", "cafe", "tea"))

    assert file.read_text() == "cafe\u0301\ntea\n"


async def test_replace_all_says_if_it_passed_over_another_unicode_form(start, put):
    put("a.txt", "cafe\u0301\ncafé\n")

    assert "Not replaced: 1 place" in (await in_turn(start(), editing("a.txt", "café", "tea", replace_all=True))).output
