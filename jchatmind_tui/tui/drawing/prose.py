"""One block of Markdown, drawn. HTML is text like any other, and a link shows where it leads."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from jchatmind_tui.tui.drawing.blocks import Block, printable
from jchatmind_tui.tui.drawing.lines import Line, Span, cut, hanging, padded, restyled, text_of, width_of, wrapped

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode as Node

_INLINE_ROLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline accent"}
_TASKS = {"[ ] ": "☐ ", "[x] ": "☑ "}


@cache
def parser() -> "MarkdownIt":
    """The shared Markdown parser, loaded on first use."""
    from markdown_it import MarkdownIt

    from jchatmind_tui.tui.drawing.emphasis import allow_chinese_emphasis

    # Without `reference`, whose definitions would vanish from one block and be unknown to the next.
    markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")
    allow_chinese_emphasis(markdown)
    return markdown


class Prose(Block):
    """A block of Markdown text, such as a paragraph, a list or a table."""

    def __init__(self, source: str, margin: int = 0) -> None:
        self._source = source
        self._margin = margin

    def draw(self, width: int) -> list[Line]:
        from markdown_it.tree import SyntaxTreeNode

        tree = SyntaxTreeNode(parser().parse(printable(self._source)))
        return hanging([Span(" " * self._margin)], _draw_children(tree, width - self._margin))


def _draw_children(parent: "Node", width: int) -> list[Line]:
    lines: list[Line] = []
    for node in parent.children:
        if lines and parent.type != "list_item":
            lines.append([])
        lines += _block(node, width)
    return lines or [[]]


def _block(node: "Node", width: int) -> list[Line]:
    match node.type:
        case "heading":
            return _flowed(node, width, "bold accent" if node.tag in ("h1", "h2") else "bold")
        case "bullet_list" | "ordered_list":
            return _list(node, width)
        case "blockquote":
            bar = [Span("▎ ", "border")]
            return hanging(bar, [restyled(line, "italic") for line in _draw_children(node, width - 2)], bar)
        case "table":
            return _table(node, width)
        case "hr":
            return [[Span("─" * width, "border")]]
        case "fence" | "code_block":
            rows = node.content.rstrip("\n").split("\n")
            return [line for row in rows for line in wrapped([Span(row, "on surface")], width, words=False)]
        case _:
            return _flowed(node, width)


def _list(node: "Node", width: int) -> list[Line]:
    first = int(node.attrs.get("start", 1))
    digits = len(str(first + len(node.children) - 1))
    lines = []
    for number, item in enumerate(node.children, first):
        mark = f"{number:>{digits}}. " if node.type == "ordered_list" else "• "
        body = _draw_children(item, width - len(mark))
        if body[0]:
            span = body[0][0]
            if checkbox := _TASKS.get(span.text[:4]):
                mark = checkbox
                body[0][0] = span._replace(text=span.text[4:])
        lines += hanging([Span(mark, "accent")], body)
    return lines


def _flowed(node: "Node", width: int, roles: str = "") -> list[Line]:
    """The node's inline content as styled lines, wrapped to the width."""
    rows: list[Line] = [[]]
    for span in _spans(node, roles):
        if span.text == "\n":
            rows.append([])
        else:
            # An entity such as `&#27;` has been decoded since the source was made printable.
            rows[-1].append(Span(printable(span.text).replace("\n", " "), span.roles))
    return [line for row in rows for line in wrapped(row, width)]


def _spans(node: "Node", roles: str) -> Iterator[Span]:
    if node.type in ("softbreak", "hardbreak"):
        yield Span("\n")
    elif node.type == "code_inline":
        yield Span(node.content, f"{roles} type")
    elif not node.children:
        yield Span(node.content, roles)
    else:
        inner = f"{roles} {_INLINE_ROLES.get(node.type, '')}".strip()
        spans = [span for child in node.children for span in _spans(child, inner)]
        yield from spans
        address = node.attrs.get("href") or node.attrs.get("src")
        if address and address != text_of(spans):
            yield Span(f" ({address})", "muted")


def _table(node: "Node", width: int) -> list[Line]:
    rows = [row.children for section in node.children for row in section.children]
    natural = [max(width_of(_flowed(cell, 1 << 16)[0]) for cell in column) for column in zip(*rows, strict=True)]
    widths = _fitted(natural, width - 3 * len(natural) - 1)

    def rule(left: str, joint: str, right: str) -> Line:
        return [Span(left + joint.join("─" * (width + 2) for width in widths) + right, "border")]

    def row_lines(row: "list[Node]", roles: str = "") -> Iterator[Line]:
        cells = [_flowed(cell, width, roles) for cell, width in zip(row, widths, strict=True)]
        for index in range(max(map(len, cells))):
            line = [Span("│", "border")]
            for cell, lines, width in zip(row, cells, widths, strict=True):
                content = _aligned(lines[index] if index < len(lines) else [], width, str(cell.attrs.get("style")))
                line += [Span(" "), *content, Span(" │", "border")]
            yield line

    body = [line for row in rows[1:] for line in row_lines(row)]
    return [rule("╭", "┬", "╮"), *row_lines(rows[0], "bold"), rule("├", "┼", "┤"), *body, rule("╰", "┴", "╯")]


def _fitted(natural: list[int], room: int) -> list[int]:
    """Column widths that fit `room`. Narrow columns keep their width, and wide ones share the rest."""
    widths = list(natural)
    for rank, column in enumerate(sorted(range(len(natural)), key=natural.__getitem__)):
        widths[column] = max(2, min(natural[column], room // (len(natural) - rank)))
        room -= widths[column]
    return widths


def _aligned(line: Line, width: int, style: str) -> Line:
    line = next(cut(line, [len(text_of(line).rstrip(" "))]))
    spare = width - width_of(line)
    before = spare if style.endswith("right") else spare // 2 if style.endswith("center") else 0
    return padded([Span(" " * before), *line], width)
