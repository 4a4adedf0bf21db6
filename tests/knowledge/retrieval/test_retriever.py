"""Retrieval by keywords: what is found."""

import codecs
import os
import sqlite3
import sys
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import (
    Progress,
)
from jchatmind_tui.knowledge.retrieval.cache import index_path
from jchatmind_tui.knowledge.retrieval.passages import passages_of
from jchatmind_tui.tools.limits import ToolLimits
from jchatmind_tui.tools.retrieve import retrieve
from tests.knowledge import retrieval_library

library = retrieval_library.library


async def test_the_tool_shows_the_best_passage_first_with_its_file_and_lines(library):
    filler = "".join(f"def step_{n}():\n    return {n}\n\n\n" for n in range(100))
    library.write({"shop/cart.py": f"{filler}def refund(order):\n    return order.total\n", "notes.md": "An order."})

    report = await retrieve(library.open(), ToolLimits(), "how is an order refunded?")

    heading = report.text.partition("\n")[0]
    assert heading.startswith("shop/cart.py:") and heading.endswith("-402")
    assert "\n401|def refund(order):\n402|    return order.total\n\nnotes.md:1-1\n1|An order." in report.text
    assert report.summary == "2 passages"


def test_the_model_gives_only_the_query_and_the_tool_only_reads():
    assert (retrieve.signature, retrieve.effect) == ("retrieve(query)", "read")


async def test_the_answer_fits_a_small_window(library):
    library.write({f"{n}.md": "walrus and more words\n" * 60 for n in range(10)})

    report = await retrieve(library.open(), ToolLimits(context_window=2000), "walrus")

    assert len(report.text) <= 1000
    assert report.summary == "3 passages"


async def test_no_match_and_no_query_each_say_what_to_do(library):
    retriever = library.open()

    assert "Try other words" in (await retrieve(retriever, ToolLimits(), "walrus")).text
    with pytest.raises(ToolError, match="Say what to look for"):
        await retrieve(retriever, ToolLimits(), " ")


async def test_one_long_file_does_not_crowd_out_the_others(library):
    library.write({"long.md": "walrus walrus walrus\n\n" * 1000, "short.md": "One walrus among many other animals."})

    assert (await library.find("walrus"))[:2] == ["long.md", "short.md"]


@given(st.lists(st.sampled_from(["\n", "\n\n", "    ", "word ", "字" * 90, "x" * 700, "\f"]), max_size=60))
def test_passages_lose_no_text_and_know_their_lines(pieces):
    text = "".join(pieces)
    lines, passages = text.split("\n"), list(passages_of("key", "title", text))

    assert "".join("".join(passage.text for passage in passages).split()) == "".join(text.split())
    for passage in passages:
        assert passage.text in "\n".join(lines[passage.first_line - 1 : passage.last_line])
        assert len(passage.text) <= 1600


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("def parseInvoiceTotal(): ...", "invoice"),
        ("def parseInvoiceTotal(): ...", "parse_invoice_total"),
        ("def parseInvoiceTotal(): ...", "parseinvoicetotal"),
        ("def parse_invoice_total(): ...", "parseInvoiceTotal"),
        ("class HTTPServerError: ...", "server"),
        ("MAX_RETRY_COUNT = 3", "retries"),
        ("用户登录失败以后会被锁定", "登录"),
        ("用户登录失败以后会被锁定", "为什么登录不了"),
        ("用户登录失败以后会被锁定", "锁"),
        ("调用getUserName获取名字", "user"),
        ("Le café est fermé", "CAFE"),
    ],
)
async def test_a_word_is_found_however_it_is_joined(library, text, query):
    library.write({"a.txt": text, "b.txt": "Nothing here. 录像和登山。"})

    assert await library.find(query) == ["a.txt"]


async def test_a_file_is_found_by_its_name(library):
    library.write({"billing/RefundPolicy.java": "class X {}", "other.java": "class Y {}"})

    assert await library.find("refund policy") == ["billing/RefundPolicy.java"]


@pytest.mark.parametrize(
    "query",
    [
        '"walrus',
        "NOT walrus",
        "title: walrus*",
        "NEAR(walrus, 2) ^",
        "walrus'); DROP TABLE words; --",
        "walrus\0\ud800",
    ],
)
async def test_a_query_is_text_and_never_syntax(library, query):
    library.write({"a.txt": "walrus"})

    assert await library.find(query) == ["a.txt"]


async def test_a_query_without_words_finds_nothing_and_leaves_the_index_be(library):
    library.write({"a.txt": "walrus"})

    assert [await library.find(query) for query in ("*", '"', "___", "½ ⓐ 😀", "-" * 100_000)] == [[]] * 5
    assert library.told.count(Progress("Indexing", 0.0)) == 1


@pytest.mark.parametrize(
    ("mark", "encoding", "ending"),
    [
        (b"", "gbk", "\n"),
        (b"", "utf-8", "\r\n"),
        (codecs.BOM_UTF8, "utf-8", "\n"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "\n"),
    ],
)
async def test_a_file_reads_the_same_in_any_encoding(library, project, mark, encoding, ending):
    text = "# 退款说明\n\n用户申请退款以后，我们会在三个工作日内处理。\n如果有问题，请联系客服。"
    (project / "a.md").write_bytes(mark + text.replace("\n", ending).encode(encoding))

    [passage] = (await library.open().find("退款")).passages

    assert (passage.text, passage.first_line, passage.last_line) == (text, 1, 4)


async def test_binary_huge_and_special_files_are_passed_over(library, project):
    library.write({"a.txt": "walrus", "huge.txt": "walrus " * 200_000, "blob": "walrus\0\0\0\0", "empty": ""})
    os.mkfifo(project / "walrus.pipe")
    if sys.platform == "linux":
        (project / os.fsdecode(b"\xff.txt")).write_text("walrus")

    assert await library.find("walrus") == ["a.txt"]


async def test_added_folders_are_searched_under_their_full_paths(library, project):
    documents, added = project.with_name("documents"), project.with_name("added")
    library.write({documents / "a.md": "walrus", documents / ".env": "walrus", added / "b.md": "walrus"})

    found = await library.find("walrus", library.open(document_dirs=(documents, documents), added=(added,)))

    assert sorted(found) == [str(added / "b.md"), str(documents / "a.md")]
    assert await library.find("walrus", library.open()) == []
    assert b"walru" not in library.stored()


async def test_a_missing_document_folder_is_named(library, project):
    report = await retrieve(library.open(document_dirs=(project / "typo",)), ToolLimits(), "walrus")

    assert f"[The document folder {project}/typo does not exist.]" in report.text


async def test_edits_new_files_moves_and_deletions_are_followed(library, project):
    library.write({"a.txt": "walrus", "deep/b.txt": "walrus", "deep/c.txt": "walrus"})
    await library.settle()
    assert len(await library.find("walrus")) == 3

    library.write({"a.txt": "beaver", "deep/new.txt": "walrus"})
    (project / "deep/b.txt").unlink()
    (project / "deep/c.txt").rename(project / "moved.txt")

    assert sorted(await library.find("walrus")) == ["deep/new.txt", "moved.txt"]
    assert await library.find("beaver") == ["a.txt"]


async def test_after_a_restart_only_what_changed_is_indexed_again(library):
    library.write({"a.txt": "walrus", "b.txt": "walrus"})
    await library.settle()
    await library.find("walrus")
    library.write({"a.txt": "beaver"})

    await library.find("walrus", library.open())

    with closing(sqlite3.connect(index_path(library.project))) as sql:
        assert sql.execute("SELECT id, title FROM passages").fetchall() == [(2, "b.txt"), (3, "a.txt")]
