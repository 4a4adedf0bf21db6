import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jchatmind_tui.core.diff import runs
from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.core.events import Briefed, FilesChanged
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.tools.labels import label_of
from jchatmind_tui.tools.patch import apply_patch
from jchatmind_tui.tools.shell import execute_command
from jchatmind_tui.workspace.patch import parse_patch
from jchatmind_tui.workspace.patch_matching import find_hunks
from jchatmind_tui.workspace.textfile import TextFile
from tests.support.script import call, says, step


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def patched(data, *lines):
    file = TextFile("a", data)
    [part] = parse_patch(patch("*** Update File: a", *lines))
    return file.spliced(find_hunks("a", file.text, part.hunks).replacements)


BUMP = patch("*** Update File: a.py", "@@", "-x = 1", "+x = 2")


async def test_one_patch_adds_changes_moves_and_deletes_under_one_question(start, put, project):
    put("a.py").chmod(0o755)
    put("old.py")
    assistant = start()
    text = patch(
        *("*** Update File: a.py", "*** Move to: src/b.py", "@@", "-x = 1", "+x = 2"),
        *("*** Add File: 说明.md", "+one", "", "+two", ""),
        "*** Delete File: old.py",
    )

    result = await assistant.use("apply_patch", patch=text)

    assert result.outcome == "ok" and len(assistant.questions) == len(assistant.events(FilesChanged)) == 1
    files = {str(path.relative_to(project)): path.read_text() for path in project.rglob("*.*")}
    assert files == {"src/b.py": "x = 2\n", "说明.md": "one\n\ntwo\n"}
    assert (project / "src/b.py").stat().st_mode & 0o777 == 0o755


async def test_a_hunk_that_does_not_fit_stops_the_whole_patch_but_not_the_steps_other_call(start, server, put, project):
    first = put("a.py")
    put("b.py", "def f():\n    return total\n")
    text = patch(
        *("*** Update File: a.py", "-x = 1", "+x = 2"),
        *("*** Update File: b.py", "@@", "-def f():", "+def g():", "@@", "-    return totals", "+    return 0"),
    )
    server.will(step(call("write_file", file_path="c.py", content=""), call("apply_patch", patch=text)), says("Oh."))

    await start().turn()

    told = server.requests[-1].last
    assert first.read_text() == "x = 1\n" and (project / "c.py").exists()
    assert "changed no file. Hunk 2 does not match b.py" in told and told.endswith("line 2, is:\n    return total")


@pytest.mark.parametrize(
    "arguments",
    [
        {"input": BUMP},
        {"patch": f"apply_patch <<'EOF'\n{BUMP}\nEOF\n"},
        {"patch": f"```diff\n{BUMP}\n```"},
        {"patch": BUMP.replace("\n", "\r\n")},
        {"patch": BUMP.replace("@@", "@@ -1,1 +1,1 @@")},
    ],
)
@pytest.mark.parametrize("edit_tool", ["edit_file", "apply_patch"])
async def test_a_patch_is_taken_from_any_model_as_models_wrap_it(start, put, arguments, edit_tool):
    file = put("a.py")

    await start(model_profile={"edit_tool": edit_tool}).use("apply_patch", **arguments)

    assert file.read_text() == "x = 2\n"


@pytest.mark.parametrize(("offered", "other"), [("edit_file", "apply_patch"), ("apply_patch", "edit_file")])
async def test_the_profile_offers_one_edit_tool_and_edit_file_stays_callable(start, server, put, offered, other):
    file = put("a.py")

    await start(model_profile={"edit_tool": offered}).use("edit_file", file_path="a.py", old_string="1", new_string="2")

    names = [tool["function"]["name"] for tool in server.requests[0].body["tools"]]
    assert offered in names and other not in names and file.read_text() == "x = 2\n"


@pytest.mark.parametrize(
    ("before", "lines", "after"),
    [
        ("a\nx\nb\nx\n", ["@@ b", "-x", "+y"], "a\nx\nb\ny\n"),
        ("class A:\n f\n  x\nclass B:\n f\n  x\n", ["@@ class B", "@@ f", "-  x"], "class A:\n f\n  x\nclass B:\n f\n"),
        ("c\nx\ny\n", ["@@ c", "-x", "+1", "@@ c", "-y", "+2"], "c\n1\n2\n"),
        ("f\nx\n", ["@@ f", " f", "-x", "+y"], "f\ny\n"),
        ("a\nb\nc\n", ["-a", "+1", " b", "@@", " b", "-c", "+3"], "1\nb\n3\n"),
        ("x\nx\n", ["-x", "+y", "*** End of File"], "x\ny\n"),
        ("x \nx\n", ["-x", "+y"], "x \ny\n"),
        ("a\nb\n", ["@@ a", "+new"], "a\nnew\nb\n"),
        ("a\nb", ["@@", "+new"], "a\nb\nnew"),
        ("a\nb", [" a", "-b"], "a"),
        ("", ["+a"], "a\n"),
        ("a\n", ["-a", "+b", " "], "b\n"),
        ("a\n\nb\n", [" a", "", "-b", "+c", ""], "a\n\nc\n"),
        ("if a:\n\tb  \n", [" if a:", "     b", "+    if c:", "+        d"], "if a:\n\tb  \n\tif c:\n\t\td\n"),
        ("“a” – cafe\u0301\nx\n", [' "a" - café', "-x", "+y"], "“a” – cafe\u0301\ny\n"),
        ("a\r\nb\nc\r\n", [" a", "-b", "+B", " c", "+d"], "a\r\nB\nc\r\nd\r\n"),
        ("*** End Patch\nx\n", [" *** End Patch", "-x", "+y"], "*** End Patch\ny\n"),
    ],
)
def test_a_hunk_lands_where_it_is_meant_and_other_bytes_stay(before, lines, after):
    assert patched(before.encode(), *lines).decode() == after


@pytest.mark.parametrize(
    ("mark", "encoding"), [(b"", "gbk"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")]
)
async def test_a_patch_keeps_the_encoding_and_the_line_endings(start, put, mark, encoding):
    text = "# 这个文件计算订单的总价，并且打印结果。\r\n名字 = '旧的'"
    file = put("a.py", mark + text.encode(encoding))

    await start().use("apply_patch", patch=patch("*** Update File: a.py", "-名字 = '旧的'", "+名字 = '新的'"))

    assert file.read_bytes() == mark + text.replace("旧", "新").encode(encoding)


LINES = st.lists(st.sampled_from(["a", "b", " a", "中", "+", "@@"]), min_size=1, max_size=8)


@given(LINES, LINES, st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_the_diff_of_any_two_texts_turns_one_into_the_other(old, new, ending, has_final):
    new = [*new, "c"] if old == new else new
    lines = []
    for run in runs(old, new):
        lines += [(" " if run.same else "-") + line for line in old[run.old_start : run.old_end]]
        lines += ["+" + line for line in new[run.new_start : run.new_end] if not run.same]
    ending = ending if len(old) > 1 or has_final else "\n"
    final = ending if has_final else ""

    assert patched((ending.join(old) + final).encode(), *lines).decode() == ending.join(new) + final


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("--- a/a.py\n+++ b/a.py", "between `*** Begin Patch`"),
        (f"cd src && apply_patch <<EOF\n{BUMP}\nEOF", "Line 1 of the patch"),
        (BUMP.removesuffix("*** End Patch"), "may be cut off"),
        (patch(), "names no file"),
        (patch("*** Update File: a.py", "x = 1"), "Line 3 of the patch is not valid: 'x = 1'"),
        (patch("*** Add File: b.py", "y"), "with `+`"),
        (patch("*** Update File: a.py", " x = 1"), "no `-` or `+` line for a.py"),
        (patch("*** Update File: a.py", "@@ -1,0 +2 @@", "+z"), "Line numbers are not used"),
        (patch("*** Update File: a.py", "@@ def gone", "-x = 1"), "has no line 'def gone'"),
        (patch("*** Update File: a.py", "-y = 1", "@@", "-x = 1"), "in the file's order"),
        (patch("*** Update File: b.py", "-x"), "b.py does not exist"),
        (patch("*** Add File: a.py", "+x"), "you have not read it"),
        (patch("*** Delete File: a.py", "*** Add File: a.py", "+x"), "you have not read it"),
        (patch("*** Delete File: a.py", "*** Add File: ../b.py", "+x"), "outside"),
        (patch("*** Update File: .env", "-KEY=a", "+KEY=b"), "may hold secrets"),
    ],
)
async def test_a_bad_patch_says_what_is_wrong_and_changes_nothing(start, put, text, told):
    put("a.py", "x = 1\ny = 1\n")
    put(".env", "KEY=hunter2\n")
    assistant = start()

    result = await assistant.use("apply_patch", patch=text)

    assert told in result.output and "edit_file" not in result.output and "hunter2" not in result.output
    assert result.outcome != "ok" and not assistant.events(FilesChanged)


async def test_a_deny_rule_on_one_file_refuses_all_of_a_patch(start, put):
    file = put("a.py")
    text = patch("*** Update File: a.py", "-x = 1", "+x = 2", "*** Add File: db/1.sql", "+drop")

    result = await start(deny=("write:db/",)).use("apply_patch", patch=text)

    assert result.outcome == "denied" and file.read_text() == "x = 1\n"


async def test_a_file_that_is_deleted_and_added_keeps_its_line_endings(start, put):
    file = put("a.txt", "a\r\n")
    assistant = start()
    await assistant.use("read_file", file_path="a.txt")

    await assistant.use("apply_patch", patch=patch("*** Delete File: a.txt", "*** Add File: a.txt", "+b", "+c"))

    assert file.read_bytes() == b"b\r\nc\r\n"


async def test_a_link_that_is_deleted_and_added_is_not_written_through(start, put, project):
    target = put("a.py")
    (project / "link.py").symlink_to("a.py")
    assistant = start()
    await assistant.use("read_file", file_path="a.py")

    result = await assistant.use("apply_patch", patch=patch("*** Delete File: link.py", "*** Add File: link.py", "+y"))

    assert target.read_text() == "x = 1\n" and "link.py is a link" in result.output


async def test_the_model_hears_of_a_second_match_bad_syntax_and_the_folders_instructions(start, put):
    put("src/a.py", "x = 1\nx = 1\n")
    put("src/AGENTS.md", "Use tabs.")
    assistant = start()

    result = await assistant.use("apply_patch", patch=patch("*** Update File: src/a.py", "-x = 1", "+x = ("))

    assert "matches several places" in result.output and "breaks the syntax" in result.output
    assert "Use tabs." in assistant.events(Briefed)[0].text


async def test_a_small_models_patch_may_not_leave_code_out(start, put):
    put("a.py", "a = 1\nb = 2\n")
    assistant = start(model_profile={"edit_tool": "apply_patch", "repairs": {"elided_code": True}})
    text = patch("*** Update File: a.py", "-a = 1", "-b = 2", "+# ... rest of the code unchanged")

    result = await assistant.use("apply_patch", patch=text)

    assert result.outcome == "failed" and "use apply_patch on just the part" in result.output


async def test_a_small_model_reads_each_file_before_it_patches_it(start, server, put):
    put("a.py")
    put("b.py", "y = 7\n")
    text = patch("*** Update File: a.py", "-x", "*** Update File: b.py", "-y", "*** Add File: c.py", "+z")

    result = await start(model_profile={"repairs": {"read_first": True}}).use("apply_patch", patch=text)

    assert result.outcome == "ok" and b"x = 1" in server.requests[-1].raw and b"y = 7" in server.requests[-1].raw


def test_a_patch_is_labelled_by_its_files():
    text = patch("*** Update File: a.py", "*** Move to: b.py", "*** Delete File: c.py")

    assert label_of(apply_patch.make_call(input=text)) == ("edit", "a.py, b.py, c.py", ("a.py", "b.py", "c.py"))
    assert label_of(ToolCall("apply_patch", "{")) == ("edit", "", ())


CLASSES = "class A:\n def run():\n  x\n  y\nclass B:\n def stop():\n  x\n  y\n def run():\n  x\n"
IN_A_RUN = ["@@ class A:", "@@ def run():", "-  x", "+  1"]


@pytest.mark.parametrize(
    ("lines", "number"),
    [
        (["@@ class B:", "@@ def run():", "-  x", "+  2"], 10),
        (["@@ class A:", "@@ def run():", "-  y", "+  2"], 4),
        (["@@ class B:", "@@ def stop():", "-  y", "+  2"], 8),
    ],
)
def test_only_the_leading_anchors_are_shared_with_the_hunk_before(lines, number):
    assert patched(CLASSES.encode(), *IN_A_RUN, *lines).split(b"\n").index(b"  2") + 1 == number


@pytest.mark.parametrize(
    ("before", "lines", "after"),
    [
        ("C\nf\nx\ny\n", ["@@ C", "@@ f", "-x", "@@ f", "-y"], "C\nf\n"),
        ("C\nf\nx\ng\n", ["@@ C", "@@ f", "-x", "@@ C", "@@ g", "+y"], "C\nf\ng\ny\n"),
        ("def get_id():\nx\ndef get(a):\nx\n", ["@@ def get", "-x"], "def get_id():\nx\ndef get(a):\n"),
        ("_get(a)\nx\nget(a)\nx\n", ["@@ get(", "-x"], "_get(a)\nx\nget(a)\n"),
        ("x\ndef get_id():\nx\n", ["@@ def get_i", "-x"], "x\ndef get_id():\n"),
    ],
)
def test_an_anchor_finds_the_function_that_it_names(before, lines, after):
    assert patched(before.encode(), *lines).decode() == after


@pytest.mark.parametrize(
    ("before", "lines"),
    [
        ("A\nf\nx\nB\ng\nx\n", ["@@ A", "@@ f", "-x", "@@ B", "@@ f", "-x"]),
        ("def get():\ny\ndef get_id():\nx\n", ["-y", "@@ def get", "-x"]),
    ],
)
def test_a_hunk_does_not_land_in_another_function_when_its_own_is_not_below(before, lines):
    with pytest.raises(ToolError, match="Hunk 2 does not match"):
        patched(before.encode(), *lines)


async def test_headers_may_end_in_stars(start, put):
    file = put("a.py")
    text = "*** Begin Patch ***\r\n*** Update File: a.py ***\r\n-x = 1\r\n+*** x ***\r\n*** End Patch ***"

    await start().use("apply_patch", patch=text)

    assert file.read_text() == "*** x ***\n"


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("edit_tool", ["edit_file", "apply_patch"])
async def test_a_patch_may_be_the_whole_of_the_arguments(start, server, put, api, edit_tool):
    file = put("a.py")
    server.will(step(("apply_patch", BUMP)), says("Done."))

    assert await start(api=api, model_profile={"edit_tool": edit_tool}).turn() == "answered"

    assert file.read_text() == "x = 2\n" and label_of(ToolCall("apply_patch", BUMP)).files == ("a.py",)


@pytest.mark.parametrize(
    "command",
    ["apply_patch <<'EOF'\n{}\nEOF", "cd . && applypatch '{}'", "cat <<'EOF' | apply_patch\n{}\nEOF"],
)
async def test_a_patch_sent_to_the_shell_is_pointed_to_the_tool_before_any_question(start, command):
    assistant = start()

    result = await assistant.use("execute_command", command=command.format(BUMP))

    assert "Call it as apply_patch(patch)" in result.output and not assistant.questions


def test_a_command_that_only_saves_a_patch_is_proposed():
    command = f"cat > apply_patch <<'EOF'\n{BUMP}\nEOF"

    assert execute_command(command).text == command
