from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jchatmind_tui.knowledge.header import Header, HeaderError

KEYS = ("description", "tools", "argument-hint", "maxTurns", "model", "paths")


def header(lines):
    return Header(f"---\n{lines}\n---\nThe body.", KEYS)


def values_in(lines):
    written = header(lines)
    return written.text("description"), written.items("tools"), written.count("maxTurns")


@pytest.mark.parametrize(
    "written",
    [
        "tools: Read, Bash(git add:*, x), mcp__a__b",
        "tools: Read Bash(git add:*, x) mcp__a__b # only these",
        'tools: "Read, Bash(git add:*, x), mcp__a__b"',
        """tools: ["Read", 'Bash(git add:*, x)', mcp__a__b]""",
        "tools: [\n  Read,\n  Bash(git add:*, x),\n  mcp__a__b,\n]",
        "tools:\n  - Read  # first\n  - 'Bash(git add:*, x)'\n  - mcp__a__b",
        "tools:\n- Read\n- Bash(git add:*, x)\n- mcp__a__b",
        "tools: >-\n  Read, Bash(git add:*, x),\n  mcp__a__b",
        "Tools：Read，Bash(git add:*, x)，mcp__a__b",
    ],
)
def test_a_list_is_the_same_however_it_is_written(written):
    assert header(written).items("tools") == ["Read", "Bash(git add:*, x)", "mcp__a__b"]


def test_globs_keep_their_braces_and_spaces():
    written = header("paths: **/*.{ts,tsx}, my docs/**")

    assert written.items("paths", splits_at_spaces=False) == ["**/*.{ts,tsx}", "my docs/**"]


@pytest.mark.parametrize("hint", ["[a] [b]", "[a]", "<file> | --all", '"a" [b]', "{x}: *y"])
def test_a_hint_is_text_although_yaml_would_refuse_it(hint):
    assert header(f"argument-hint: {hint}").text("argument-hint") == hint


def test_the_examples_in_a_description_are_no_keys_and_hide_none():
    written = header('description: Reviews.\n\n<example>\nContext: a\nuser: "b"\n</example>\ntools: Read\ncolor: red')

    assert written.text("description") == 'Reviews. <example> Context: a user: "b" </example>'
    assert written.items("tools") == ["Read"] and written.unknown_keys == ["color"]


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        ("description: a\ntools Read", "line 3: Expected"),
        ("description: a\n  tools: Read", "line 3: Expected"),
        ("model: a\ntools: [Read, Grep", r"line 3: A `\[`"),
        ('description: "open', "line 2: A quote"),
        ("model: a\n\nmaxTurns: many", "line 4: `maxTurns`"),
    ],
)
def test_a_broken_header_names_its_line(lines, problem):
    with pytest.raises(HeaderError, match=problem):
        values_in(lines)


def test_a_header_must_end_but_a_text_may_begin_with_a_rule():
    assert Header("---\nJust words.", KEYS).body == "---\nJust words."
    with pytest.raises(HeaderError, match="line 2: No second"):
        Header("\n---\ntools: Read\nThe body.", KEYS)


@given(st.lists(st.sampled_from([*"\n \t\"'[](){},#:->|\\a", "tools:", "description:"]), max_size=30).map("".join))
def test_any_header_is_refused_or_gives_no_empty_item(lines):
    with suppress(HeaderError):
        assert all(values_in(lines)[1])
