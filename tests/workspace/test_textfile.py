import errno
import os
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jchatmind_tui.workspace.matching import find
from jchatmind_tui.workspace.textfile import Replacement, TextFile
from tests.support.actions import contents, editing, in_turn, moving, reading, together, writing

CHINESE = "# 这个函数计算两个数字的和，并且返回结果。\nx = 1\nprint('你好，世界')\n"
GERMAN = "# Größe ändern für Müller\nx = 1\n"
UNICODE = [("", "utf-8"), *(("\ufeff", encoding) for encoding in ("utf-8", "utf-16-le", "utf-16-be"))]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("mark", "encoding"), [*UNICODE, ("", "gbk")])
async def test_an_edit_and_a_rewrite_keep_the_encoding_the_mark_and_the_endings(start, put, mark, encoding, ending):
    def saved(text):
        return (mark + text.replace("\n", ending)).encode(encoding)

    file, assistant = put("a.py", saved(CHINESE)), start()

    assert "3|print('你好，世界')" in (await in_turn(assistant, reading("a.py"))).output
    await in_turn(assistant, editing("a.py", "x = 1\nprint", "x = 2\n# 新的一行\nprint"))
    assert file.read_bytes() == saved(CHINESE.replace("x = 1", "x = 2\n# 新的一行"))
    await in_turn(assistant, writing("a.py", "# 全部重写\ny = 3\n"))
    assert file.read_bytes() == saved("# 全部重写\ny = 3\n")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, "utf-8") for text in ("é\n", "# 中文\n", "x = '→'\n", "😀", "\x1b[1mbold\x1b[0m\n", "a\fb\n")),
        *((text, "gbk") for text in ("# 中文注释\nx = 1\n", "print('你好')\n", "名称 = 1\n")),
        (GERMAN, "cp1252"),
    ],
)
def test_even_a_short_file_is_read_as_it_was_written(text, encoding):
    assert TextFile("a", text.encode(encoding)).text == text


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\nc\r\nd\n", "b", "B", b"a\r\nB\nc\r\nd\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\n", "A\nB\nC\n", b"A\r\nB\nC\r\nd\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nc\nd", b"a\r\nc\r\nd\n"),
        (b"a\r\nb\r\n", "a\r\nb", "a\r\nx\r\nb", b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\nb", "a", "A", b"A\nb"),
        (b"a\nb", "b\n", "B\n", b"a\nB"),
        (b"a\nb\n\n\n", "b", "B", b"a\nB\n\n\n"),
        (b"a \t\n\x0c\nb\rc\nd\n", "d", "D", b"a \t\n\x0c\nb\rc\nD\n"),
        (b"a.*\n", ".*", r"\1 \g<0> $& \n {0}", rb"a\1 \g<0> $& \n {0}" + b"\n"),
    ],
)
async def test_only_the_edited_bytes_change(start, put, before, old, new, after):
    file = put("a.txt", before)

    await in_turn(start(), editing("a.txt", old, new))

    assert file.read_bytes() == after


async def test_a_rewrite_keeps_each_lines_own_ending(start, put):
    file = put("a.txt", b"a\r\nb\nc\r\nd\n")

    await in_turn(start(), reading("a.txt"), writing("a.txt", "a\nb\nC\nd\n"))

    assert file.read_bytes() == b"a\r\nb\nC\r\nd\n"


async def test_a_rewrite_that_brings_its_own_mark_does_not_double_it(start, put):
    file = put("a.csv", "\ufeffa,b\n")

    await in_turn(start(), reading("a.csv"), writing("a.csv", "\ufeffc,d\n"))

    assert file.read_bytes() == "\ufeffc,d\n".encode()


@pytest.mark.parametrize("mode", [0o755, 0o600, 0o664], ids=oct)
async def test_mode_bits_survive_an_edit_a_rewrite_and_a_move(start, project, put, mode):
    put("a.sh").chmod(mode)

    await in_turn(start(), reading("a.sh"), editing("a.sh"), writing("a.sh", "y\n"), moving("a.sh", "b.sh"))

    assert contents(project) == {"b.sh": b"y\n"} and stat.S_IMODE((project / "b.sh").stat().st_mode) == mode


async def test_a_new_file_is_exactly_its_content_with_the_usual_mode(start, project, put):
    await in_turn(start(), writing("new.txt", "你好\r\nb"))

    assert (project / "new.txt").read_bytes() == "你好\r\nb".encode()
    assert (project / "new.txt").stat().st_mode == put("usual.txt").stat().st_mode


@pytest.mark.parametrize(("text", "encoding", "new"), [(CHINESE, "gbk", "😀"), (GERMAN, "cp1252", "中")])
async def test_text_that_the_encoding_cannot_hold_is_refused(start, put, text, encoding, new):
    file, assistant = put("a.py", text.encode(encoding)), start()

    for change in editing("a.py", "1", new), writing("a.py", text + new):
        assert f"cannot hold '{new}'" in (await in_turn(assistant, reading("a.py"), change)).output
    assert file.read_bytes() == text.encode(encoding)


@pytest.mark.parametrize("failing", [0, 1])
async def test_a_full_disk_leaves_no_half_file_and_no_litter(start, project, put, monkeypatch, failing):
    put("a.py")
    assistant, writes = start(), iter(range(2))

    def fsync(_descriptor):
        if next(writes) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    results = await together(assistant, editing("a.py"), writing("new/deep/b.py"))

    assert all("No space left on device. Nothing was changed" in result.output for result in results)
    assert contents(project) == {"a.py": b"x = 1\n"}


async def test_a_failed_swap_leaves_the_old_file_and_no_litter(start, project, put, monkeypatch):
    put("a.py")
    assistant = start()

    def replace(*_paths):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(os, "replace", replace)

    assert (await in_turn(assistant, moving("a.py", "new/b.py"))).outcome == "failed"
    assert contents(project) == {"a.py": b"x = 1\n"}


WORDS = st.text("ab \t\\$中文", max_size=6)
LINES = st.lists(st.tuples(WORDS, st.sampled_from(["\n", "\r\n"])).map("".join), max_size=5).map("".join)
FORMS = st.sampled_from([*UNICODE, (CHINESE, "gbk")])


@settings(max_examples=150)
@given(form=FORMS, above=LINES, below=LINES, last=WORDS, new=st.lists(WORDS, max_size=3).map("\n".join))
def test_the_bytes_around_an_edit_never_change(form, above, below, last, new):
    start, encoding = form
    head, tail = (start + above).encode(encoding), (below + last).encode(encoding)
    file = TextFile("a", head + "TARGET".encode(encoding) + tail)

    after = file.spliced(find("a", file.text, "TARGET", new).replacements)

    assert after.startswith(head) and after.endswith(tail)
    assert after[len(head) : len(after) - len(tail)].decode(encoding).replace("\r\n", "\n") == new


@settings(max_examples=100)
@given(form=FORMS, lines=LINES, last=WORDS, cuts=st.tuples(st.integers(0, 60), st.integers(0, 60)))
def test_putting_back_the_same_text_changes_no_byte(form, lines, last, cuts):
    file = TextFile("a", (form[0] + lines + last).encode(form[1]))
    start, end = sorted(cut % (len(file.text) + 1) for cut in cuts)

    assert file.spliced([Replacement(start, end, file.text[start:end])]) == file.data
    assert file.rewritten(file.text) == file.data


@settings(max_examples=100)
@given(form=FORMS, old=LINES, new=LINES)
def test_a_rewrite_of_a_crlf_file_is_crlf_throughout(form, old, new):
    def saved(text):
        return (form[0] + text).replace("\r\n", "\n").replace("\n", "\r\n").encode(form[1])

    file = TextFile("a", saved(old + "end\n"))

    assert file.rewritten(form[0].removeprefix("\ufeff") + new) == saved(new)
