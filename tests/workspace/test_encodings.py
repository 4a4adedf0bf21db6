"""The `encoding` setting settles ambiguous bytes, and any encoding but UTF-8 is named."""

import codecs

import pytest

from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.workspace.shell.output import Output
from tests.support.actions import editing, in_turn, reading, writing

SENTENCE = "# 这是一个测试，用来检查文件的编码。\n"


@pytest.mark.parametrize("comment", ["# 状态\n", "# 循环\n", ""])
async def test_the_setting_decides_for_every_tool(start, put, comment):
    file, assistant = put("a.py", f"{comment}x = 1\n".encode("gbk")), start(encoding="gbk")

    read = await in_turn(assistant, reading("a.py"))
    printed = await assistant.use("execute_command", command="cat a.py")
    edited = await in_turn(assistant, editing("a.py", "x = 1", "x = 1  # 计数"))

    assert comment in read.output and comment in printed.output and "GBK" in read.output and "GBK" in edited.output
    assert file.read_bytes() == f"{comment}x = 1  # 计数\n".encode("gbk")
    assert "a.py:" in (await assistant.use("search", pattern="计数")).output
    assert "# 计数" in (await assistant.use("retrieve", query="计数")).output


async def test_a_new_file_takes_the_setting_and_a_byte_order_mark_overrules_it(start, project, put):
    marked = put("b.py", codecs.BOM_UTF8 + "# 状态 1\n".encode())

    await in_turn(start(encoding="gbk"), writing("a.py", "# 状态\n"), editing("b.py", "状态", "循环"))

    assert (project / "a.py").read_bytes() == "# 状态\n".encode("gbk")
    assert marked.read_bytes() == codecs.BOM_UTF8 + "# 循环 1\n".encode()


@pytest.mark.parametrize(
    ("data", "settings"),
    [("# Größe und Maß der Fläche\nx = 1\n".encode("cp1252"), {}), ("x = 1 # 中\n".encode(), {"encoding": "gbk"})],
    ids=["misread", "not in the set encoding"],
)
async def test_a_refusal_names_the_setting(start, put, data, settings):
    file = put("a.py", data)

    result = await in_turn(start(**settings), editing("a.py", "x = 1", "x = 1  # 计数"))

    assert result.outcome == "failed" and "`encoding`" in result.output and file.read_bytes() == data


async def test_a_search_names_the_files_that_the_setting_cannot_read(start, put):
    put("a.md", "needle 中\n")

    assert "could not be read as text: a.md" in (await start(encoding="gbk").use("search", pattern="needle")).output


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8-sig", "utf-8"])
@pytest.mark.parametrize("ascii_lines", [0, 9000])
async def test_a_file_reads_the_same_by_a_tool_and_by_cat(start, put, encoding, ascii_lines):
    put("a.py", ("x = 1\r\n" * ascii_lines + SENTENCE).encode(encoding))
    assistant = start()

    read = await in_turn(assistant, reading("a.py", offset=ascii_lines + 1))
    printed = await assistant.use("execute_command", command="cat a.py")

    assert SENTENCE.strip() in read.output and SENTENCE in printed.output and "\ufeff" not in printed.output


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "utf-16"])
@pytest.mark.parametrize("line", [SENTENCE, SENTENCE[2:-1]], ids=["lines", "one line"])
def test_long_output_is_cut_between_characters(encoding, line):
    data, output = (line * 3000).encode(encoding), Output(keep=500)
    for start in range(0, len(data), 4001):
        output.feed(data[start : start + 4001])

    head, _, tail = output.decoded().text.partition("characters left out …]\n")

    assert head.startswith(line * 3) and tail.endswith((line * 3).strip()) and "\ufffd" not in head + tail


def test_an_unknown_encoding_is_refused_with_its_line(project, put):
    put(".jchatmind/config.toml", 'mode = "ask"\nencoding = "gkb"\n')

    with pytest.raises(SetupError, match="line 2: There is no encoding 'gkb'"):
        Launch(project, {}, {}, trust=True).settings()
