from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from jchatmind_tui.core.proposals import FileChange, FileState
from jchatmind_tui.tui.drawing.code import Code
from jchatmind_tui.tui.drawing.diff import body
from jchatmind_tui.tui.drawing.lines import Span, text_of, wrapped
from jchatmind_tui.tui.drawing.markdown import MarkdownStream, markdown
from jchatmind_tui.tui.panes.status import Hint, Status
from jchatmind_tui.tui.screen import HINTS
from jchatmind_tui.tui.theme import load_palette, theme_names
from jchatmind_tui.workspace.review import FileReview

PIECES = [
    "```",
    "~~~",
    "py",
    "\n",
    "\n\n",
    "  ",
    "- ",
    "1. ",
    "> ",
    "# ",
    "| a ",
    "|",
    "|-",
    "**",
    "word",
    "中文",
    "\t",
    "[x](y)",
]


def shown(blocks, width=40):
    return [strip.text.rstrip() for block in blocks for strip in block.strips(width, load_palette("dark"))]


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("Use List<String> and <b>tags</b>", ["Use List<String> and <b>tags</b>"]),
        ("[docs](http://a.b)", ["docs (http://a.b)"]),
        ("1. one\n\n2. two\n   - deep", ["1. one", "", "2. two", "   • deep"]),
        ("1. a\n   ```\n   x\n   ```\n   b\n2. c", ["1. a", "", "    x", "", "   b", "", "2. c"]),
        ("````md\n```\n\n# kept\n```\n````", [" ```", "", " # kept", " ```"]),
        (
            "| 名 | n |\n|---|--:|\n| a | 100 |",
            ["╭────┬─────╮", "│ 名 │   n │", "├────┼─────┤", "│ a  │ 100 │", "╰────┴─────╯"],
        ),
    ],
)
def test_markdown_is_drawn(source, lines):
    assert shown(markdown(source))[1:] == lines


@given(st.lists(st.sampled_from(PIECES), max_size=30), st.integers(1, 40))
def test_streamed_markdown_ends_up_as_it_would_whole(pieces, width):
    stream, blocks = MarkdownStream(), []
    for piece in pieces:
        blocks += stream.feed(piece)
        shown(blocks + stream.tail(), width)

    assert shown(blocks + stream.finish(), width) == shown(markdown("".join(pieces)), width)


@given(st.text("ab 中，（", max_size=60), st.integers(2, 20))
def test_wrapping_loses_nothing_and_fits(text, width):
    lines = [text_of(line) for line in wrapped([Span(text[:9], "bold"), Span(text[9:])], width)]

    assert "".join(lines) == text
    assert all(cell_len(line.rstrip()) <= width for line in lines)


def test_chinese_wraps_between_characters_but_not_before_punctuation():
    assert [text_of(line) for line in wrapped([Span("ok 一二三，四")], 9)] == ["ok 一二", "三，四"]


def test_a_finished_block_knows_a_string_that_spans_lines():
    code = Code("x.py", ['"""', "def not_code():", '"""', "def code(): pass"])

    assert {span.roles for span in code.line(1) if span.text} == {"string"}
    assert Span("def", "keyword") in code.line(3)


def test_a_diff_shows_context_gaps_and_a_lost_final_newline():
    before = "".join(f"{n}\n" for n in range(1, 13))
    after = before.replace("1\n", "one\n", 1).rstrip()
    change = FileChange(Path("n.txt"), "n.txt", FileState(before.encode(), 0), FileState(after.encode(), 0))

    assert shown(body(FileReview(change))) == [
        *(" 1 - 1", " 1 + one", " 2   2", " 3   3", " 4   4", " ⋮"),
        *(" 9   9", "10   10", "11   11", "12 - 12", "12 + 12  no final newline"),
    ]


@pytest.mark.parametrize("name", sorted({*theme_names()} - {"terminal"}))
@pytest.mark.parametrize("fill", ["background", "surface", "added", "removed"])
def test_every_colour_of_a_theme_can_be_read(name, fill):
    def luminance(colour):
        channels = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in colour.triplet.normalized)
        return sum(weight * channel for weight, channel in zip((0.2126, 0.7152, 0.0722), channels, strict=True))

    for role in ("text", "muted", "accent", "thought", "success", "warning", "error", "keyword", "string", "comment"):
        style = load_palette(name)[f"{role} on {fill}"]
        darker, lighter = sorted([luminance(style.color), luminance(style.bgcolor)])
        assert (lighter + 0.05) / (darker + 0.05) >= (7 if name == "contrast" else 3.5), role


@pytest.mark.parametrize("state", HINTS)
def test_a_key_hint_is_shown_whole_or_left_out(state):
    status = Status(hints=[Hint(key, label) for key, label in HINTS[state].items()], aside="1.3k / 16k tokens")
    assert [width for width in range(40, 120) if "…" in text_of(status.draw(width)[0])] == []


def drawn_markdown(source):
    return [span for block in markdown(source) for line in block.draw(80) for span in line if span.text.strip()]


@pytest.mark.parametrize(
    ("source", "emphasised"),
    [
        ("**注意：**这里", "注意："),
        ("这是**“重点”**内容", "“重点”"),
        ("**Note:**这里", "Note:"),
        ("**注意：**see", "注意："),
        ("调用**`main()`**即可", "main()"),
        ("见*《手册》*一书", "《手册》"),
        ("这是~~（旧的）~~写法", "（旧的）"),
        ("**甲：**一，**乙：**二", "甲：乙："),
    ],
)
def test_emphasis_works_beside_chinese_punctuation(source, emphasised):
    spans = drawn_markdown(source)

    assert "".join(span.text for span in spans if span.roles.strip()) == emphasised
    assert not set("*~") & set(text_of(spans))


@pytest.mark.parametrize("source", ["匹配*.py和*.js", "匹配：*.py，*.js", "匹配**/a和**/b", "a**.**b", "长 * 宽 * 高"])
def test_asterisks_that_are_no_emphasis_stay(source):
    assert text_of(drawn_markdown(source)) == source


PUNCTUATED = "他说：“先看《手册》（第三章），再调用main(参数)。”然后run“测试”……对吗？完成了50％！"


@pytest.mark.parametrize("width", range(12, 40))
def test_a_chinese_line_neither_starts_with_closing_punctuation_nor_ends_with_opening(width):
    lines = [text_of(line) for line in wrapped([Span(PUNCTUATED)], width)]

    assert "".join(lines) == PUNCTUATED
    assert not [line for line in lines if line[0] in "：》），。”)…？％！" or line[-1] in "“《（("]
