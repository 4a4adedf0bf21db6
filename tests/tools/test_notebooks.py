import codecs
import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jchatmind_tui.core.proposals import FileChange, FileState
from jchatmind_tui.workspace.notebooks.cell_text import TextCell
from jchatmind_tui.workspace.notebooks.notebook import Notebook
from jchatmind_tui.workspace.notebooks.structure import problem_in
from jchatmind_tui.workspace.review import FileReview, Review
from jchatmind_tui.workspace.textfile import TextFile
from tests.support.assistant import reject

IMAGE = "iVBORw0K" * 500
PRINTED = {"name": "stdout", "output_type": "stream", "text": ["total 3\n"]}
FIGURE = {"data": {"image/png": IMAGE, "text/plain": ["<Figure>"]}, "metadata": {}, "output_type": "display_data"}


def code(source, *outputs):
    return {"cell_type": "code", "execution_count": 1, "metadata": {}, "outputs": list(outputs), "source": source}


def notebook(*cells, minor=4):
    return {
        "cells": list(cells),
        "metadata": {"kernelspec": {"name": "python3"}},
        "nbformat": 4,
        "nbformat_minor": minor,
    }


SALES = notebook(
    {"cell_type": "markdown", "metadata": {}, "source": "# 销售\n"},
    code(["total = 1 + 2\n", 'print("total", total)'], PRINTED),
    code(["plot(total)"], FIGURE),
)
STYLES = {
    "jupyter": lambda value: (json.dumps(value, indent=1, ensure_ascii=False) + "\n").encode(),
    "escaped": lambda value: json.dumps(value, indent=2).encode(),
    "one line": lambda value: json.dumps(value).encode(),
    "minified": lambda value: json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode(),
    "windows": lambda value: codecs.BOM_UTF8 + json.dumps(value, indent="\t").replace("\n", "\r\n").encode(),
    "utf-16": lambda value: json.dumps(value, indent=1, ensure_ascii=False).encode("utf-16"),
}
saved = STYLES["jupyter"]


@pytest.fixture
def sales(put):
    return put("a.ipynb", saved(SALES))


async def edit(assistant, old, new, **more):
    return await assistant.use("edit_file", file_path="a.ipynb", old_string=old, new_string=new, **more)


async def read(assistant, **more):
    return (await assistant.use("read_file", file_path="a.ipynb", **more)).output


def cells_in(path):
    return json.loads(path.read_bytes())["cells"]


async def test_a_notebook_is_read_as_cells_without_image_data(start, sales):
    *lines, note = (await read(start(encoding="gbk"))).split("\n")

    assert lines == [
        *("1|[cell 1: markdown]", "2|# 销售", "3|"),
        *("4|[cell 2: code]", "5|total = 1 + 2", '6|print("total", total)', "[out] total 3"),
        *("7|[cell 3: code]", "8|plot(total)", "[out] <Figure> [image/png left out]"),
    ]
    assert "[new cell: code]" in note
    assert (await read(start(), offset=6, limit=1)).startswith(
        '6|print("total", total)\n[out] total 3\n[Lines 6-6 of 8'
    )


async def test_a_long_output_keeps_its_ends_and_loses_its_colours(start, put):
    log = PRINTED | {"text": ["1%\r100%\n", "x" * 9000 + "\n", *(f"step {number}\n" for number in range(5000))]}
    error = {"output_type": "error", "ename": "E", "evalue": "", "traceback": ["\x1b[0;31mKeyError\x1b[0m: 'a'"]}
    put("a.ipynb", saved(notebook(code("train()", log, error))))

    text = await read(start())

    assert "[out] 100%\n" in text and "[4,987 lines left out]" in text and "[out] KeyError: 'a'\n" in text
    assert len(text) < 1000


async def test_an_image_inside_a_cells_source_is_left_out_and_survives_an_edit(start, put):
    cell = {"cell_type": "markdown", "metadata": {}, "source": [f"![old](data:image/png;base64,{IMAGE})"]}
    file = put("a.ipynb", saved(notebook(cell)))
    assistant = start()

    assert IMAGE[:50] not in await read(assistant)
    await edit(assistant, "![old]", "![new]")

    assert file.read_bytes() == saved(notebook(cell)).replace(b"![old]", b"![new]")


@pytest.mark.parametrize("style", STYLES)
async def test_edits_change_only_the_source_and_keep_the_files_style(start, put, style):
    file = put("a.ipynb", STYLES[style](SALES))
    assistant = start()
    expected = copy.deepcopy(SALES)
    expected["cells"][0]["source"] = "# 销售额\n"
    expected["cells"][1]["source"][1:] = ['print("总计", total)\n', "done()"]
    expected["cells"].insert(2, code(["a\n", "b"]) | {"execution_count": None})
    hunk = '-print("total", total)\n+print("总计", total)\n+done()\n [out] total 3\n+[new cell: code]\n+a\n+b'

    await edit(assistant, "# 销售", "# 销售额")
    await assistant.use("apply_patch", patch=f"*** Begin Patch\n*** Update File: a.ipynb\n{hunk}\n*** End Patch")

    assert file.read_bytes() == STYLES[style](expected)


async def test_a_rename_everywhere_leaves_outputs_alone(start, sales):
    await edit(start(), "total", "amount", replace_all=True)

    assert cells_in(sales)[1] == code(["amount = 1 + 2\n", 'print("amount", amount)'], PRINTED)


async def test_lines_that_stay_keep_their_own_escapes_and_endings(start, put):
    data = saved(notebook(code(["a < b\r\n", "c = 1\r\n", "d"]))).replace(b"<", rb"\u003c")
    file = put("a.ipynb", data)

    await edit(start(), "c = 1", "c = 2")

    assert file.read_bytes() == data.replace(b"c = 1", b"c = 2")


@pytest.mark.parametrize("output", ["", "[out] total 3\n"])
async def test_deleting_a_cell_with_outputs_is_asked_about_in_auto_mode(start, sales, output):
    assistant = start(mode="auto")

    result = await edit(assistant, f'[cell 2: code]\ntotal = 1 + 2\nprint("total", total)\n{output}', "")

    assert cells_in(sales) == [SALES["cells"][0], SALES["cells"][2]]
    assert "drops 1 of the outputs" in assistant.questions[0].warning and "numbered anew" in result.output


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("[out] total 3", "[out] total 4", "Outputs cannot be edited"),
        ("total)\n[out] total 3", "total)", "Outputs cannot be edited"),
        ("[out] total 3", "[out] total 3\nmore()", "Quote a line of source"),
        ("plot(total)", "plot(total)\n[cell 4: code]\nx", "[new cell: code]"),
        ("plot(total)", "plot(total)\n[cell 2: code]\nx", "used twice"),
        ("plot(total)", "plot(total)\n[new cell: python]\nx", "not the marker"),
        ("[cell 1: markdown]\n", "", "must begin with"),
        ('"nbformat": 4,', '"nbformat": 4', "would not be a valid notebook"),
    ],
)
async def test_an_edit_that_would_spoil_a_notebook_is_refused(start, sales, old, new, told):
    result = await edit(start(), old, new)

    assert told in result.output and sales.read_bytes() == saved(SALES)


async def test_a_private_key_in_a_cell_is_guarded_as_in_any_file(start, put):
    key = ["key = '''-----BEGIN PRIVATE KEY-----\n", "A" * 64 + "\n", "-----END PRIVATE KEY-----'''"]
    put("a.ipynb", saved(notebook(code(key))))
    assistant = start(reject(), mode="auto")

    assert "rejected" in await read(assistant)
    assert "may hold secrets" in (await edit(assistant, "AAAB", "B")).output
    put("a.ipynb", saved(notebook(code("show()", PRINTED | {"text": key}))))
    assert "rejected" in await read(assistant)


async def test_metadata_is_edited_by_quoting_its_json(start, sales):
    await edit(start(), '"name": "python3"', '"name": "venv"')

    assert sales.read_bytes() == saved(SALES).replace(b"python3", b"venv")


async def test_a_new_notebook_is_written_as_cells_with_ids_of_their_own(start, project):
    await start().use("write_file", file_path="a.ipynb", content="[new cell: code]\nx\n[new cell: code]\nx\n")

    first, second = cells_in(project / "a.ipynb")
    assert first["source"] == second["source"] == ["x"] and first["id"] != second["id"]
    assert problem_in((project / "a.ipynb").read_text()) == ""


@pytest.mark.parametrize("content", ["print(1)", "{}", notebook({"cell_type": "code", "source": "x", "metadata": {}})])
async def test_an_invalid_notebook_is_not_written(start, project, content):
    result = await start().use("write_file", file_path="a.ipynb", content=content)

    assert "would not be a valid notebook" in result.output and not (project / "a.ipynb").exists()


async def test_an_overwrite_with_cells_keeps_each_cells_outputs_wherever_it_moves(start, sales):
    assistant = start(mode="auto")
    await read(assistant)
    text = "[cell 3: code]\nplot()\n[out] <Figure> [image/png left out]\n[cell 2: code]\ntotal = 3\n"

    await assistant.use("write_file", file_path="a.ipynb", content=text)

    assert cells_in(sales) == [code(["plot()"], FIGURE), code(["total = 3"], PRINTED)] and not assistant.questions


async def test_an_overwrite_with_json_that_lacks_outputs_is_asked_about_in_auto_mode(start, sales):
    assistant = start(reject(), mode="auto")
    await read(assistant)

    await assistant.use("write_file", file_path="a.ipynb", content=notebook(code("x"), code("y", FIGURE)))

    assert "drops 1 of the outputs" in assistant.questions[0].warning and sales.read_bytes() == saved(SALES)


async def test_a_broken_notebook_is_read_and_repaired_as_json_one_step_at_a_time(start, put):
    file = put("a.ipynb", saved(SALES).replace(b' "cells"', b'<<<<<<< HEAD\n=======\n "cells"'))
    assistant = start()

    assert "plain JSON: Expecting property name" in await read(assistant)
    await edit(assistant, "<<<<<<< HEAD\n", "")
    await edit(assistant, "=======\n", "")

    assert file.read_bytes() == saved(SALES)


async def test_the_review_shows_cells_and_a_rejected_hunk_leaves_a_valid_notebook(start, put):
    file = put("a.ipynb", STYLES["one line"](SALES))
    shown = []

    async def reject_the_last_hunk(question):
        review = Review(question.proposal.files)
        shown.extend(part.signed_lines(hunk) for part, hunk in review.hunks)
        review.hunks[-1][1].accepted = False
        return review.answer()

    hunks = "+[new cell: markdown]\n+说明\n [cell 2: code]\n@@\n-plot(total)\n+plot()"
    text = f"*** Begin Patch\n*** Update File: a.ipynb\n{hunks}\n*** End Patch"
    await start(reject_the_last_hunk).use("apply_patch", patch=text)

    assert shown == ["+[new cell: markdown]\n+说明", "-plot(total)\n+plot()"]
    first, added, *rest = cells_in(file)
    assert [first, *rest] == SALES["cells"] and added["source"] == ["说明"]


def test_the_review_shows_the_json_if_more_than_the_cells_changes(project):
    states = (FileState(data, 0o100644) for data in (saved(SALES), saved(SALES).replace(b"total 3", b"total 4")))
    review = FileReview(FileChange(project / "a.ipynb", "a.ipynb", *states))

    assert '"total 4\\n"' in review.signed_lines(review.hunks[0])


SOURCES = st.text('a中"\\\n ]', max_size=8)


@given(st.lists(SOURCES, max_size=3), st.lists(SOURCES, max_size=4), st.sampled_from(list(STYLES)))
def test_any_sources_come_back_as_they_were_written(old, new, style):
    data = STYLES[style](notebook(*(code(source.splitlines(keepends=True), PRINTED) for source in old), minor=5))
    file = Notebook(TextFile("a.ipynb", data))
    text = "".join(f"[cell {number}: code]\n{source}\n" for number, source in enumerate(new, 1))

    cells = json.loads(file.rewritten(text))["cells"]

    assert file.rewritten(file.text) == data
    assert ["".join(cell["source"]) for cell in cells] == new
    assert [cell["outputs"] for cell in cells] == [[PRINTED] if index < len(old) else [] for index in range(len(new))]


STEPS = notebook(code("load(path)", PRINTED), code('print("train")', FIGURE), code('print("eval")'))


async def rewrite(start, put, *cells):
    """Write STEPS anew, from a number and a source for each cell. Returns the result and the cells on the disk."""
    file, assistant = put("a.ipynb", saved(STEPS)), start()
    await read(assistant)
    content = "".join(TextCell(number, "code", source).text for number, source in cells)
    return await assistant.use("write_file", file_path="a.ipynb", content=content), cells_in(file)


@pytest.mark.parametrize(
    "cells",
    [
        [(1, "import os"), (2, "load(path)"), (3, 'print("train")')],
        [(1, 'print("train")'), (2, 'print("eval")')],
        [(1, 'print("train", 2)')],
        [(1, 'print("train")'), (2, "load(path)"), (3, 'print("eval")')],
        [(1, "import os"), (0, "load(path)"), (2, 'print("train")')],
    ],
)
async def test_cells_that_are_numbered_anew_are_refused(start, put, cells):
    result, on_disk = await rewrite(start, put, *cells)

    assert "Keep each number with its source" in result.output and on_disk == STEPS["cells"]


@pytest.mark.parametrize(
    ("cells", "outputs"),
    [
        ([(2, 'print("train")'), (0, "import os"), (1, "load(path)")], [[FIGURE], [], [PRINTED]]),
        ([(1, "other()"), (2, 'print("train", 2)'), (3, 'print("eval", 2)')], [[PRINTED], [FIGURE], []]),
        ([(1, 'load(path)\nprint("train")')], [[PRINTED]]),
        ([(1, "load(path)"), (0, "load(path)")], [[PRINTED], []]),
    ],
)
async def test_cells_that_keep_their_numbers_keep_their_outputs(start, put, cells, outputs):
    _, on_disk = await rewrite(start, put, *cells)

    assert [cell["outputs"] for cell in on_disk] == outputs


@pytest.mark.parametrize(
    ("data", "shown"),
    [
        ({"text/markdown": ["**7**"]}, "**7**"),
        ({"text/latex": "$x^2$"}, "$x^2$"),
        ({"application/json": [1]}, "[\n[out]  1\n[out] ]"),
        (
            {"text/html": "<style>p {}</style><tr>\n<th>a</th><td>1 &lt; 2</td></tr><tr><td>b</td></tr>"},
            "a 1 < 2\n[out] b [HTML tags left out]",
        ),
        ({"text/html": "<script>draw()</script>"}, "<IPython.core.display.X object> [text/html left out]"),
        ({"text/html": "<b>1</b>", "text/plain": "x" * 199}, "x" * 199 + "\n[out] [text/html left out]"),
    ],
)
async def test_a_rich_output_shows_its_text_and_names_what_is_left_out(start, put, data, shown):
    output = FIGURE | {"data": {"text/plain": "<IPython.core.display.X object>"} | data}
    put("a.ipynb", saved(notebook(code("show()", output))))

    assert f"show()\n[out] {shown}\n[A notebook" in await read(start())
