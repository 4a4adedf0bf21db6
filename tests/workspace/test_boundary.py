import os

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from jchatmind_tui.core.errors import ToolError
from jchatmind_tui.workspace.boundary import Boundary
from tests.support.actions import (
    approve_after,
    contents,
    deleting,
    editing,
    in_turn,
    moving,
    reading,
    together,
    writing,
)
from tests.support.script import call


@pytest.fixture
def outside(project, put):
    """A sibling whose name starts with the project's, and links of every kind that lead to it."""
    folder = project.with_name("proj-old")
    folder.mkdir()
    (folder / "far.py").write_text("x = 1  # far away\n")
    put("src/app.py")
    links = {
        "file-link": folder / "far.py",
        "folder-link": "../proj-old",
        "dangling": folder / "new.py",
        "chain": "file-link",
        "loop": "loop",
        "inner": "src",
    }
    for name, target in links.items():
        (project / name).symlink_to(target)
    return folder


@pytest.mark.parametrize(
    "path",
    [
        "../proj-old/far.py",
        "../proj-old",
        "src/../../proj-old/new.py",
        "{outside}/far.py",
        "~/new.py",
        "file-link",
        "chain",
        "folder-link/far.py",
        "folder-link/new/deep.py",
        "dangling",
        "missing/../file-link",
        "loop",
        "loop/../file-link",
        "loop/../folder-link/far.py",
    ],
)
async def test_every_tool_refuses_a_path_that_leads_out(start, project, outside, path):
    path, assistant = path.format(outside=outside), start()
    before = contents(project), contents(outside)

    results = await together(
        assistant,
        *(act(path) for act in (reading, writing, editing, deleting)),
        moving(path, "here.py"),
        moving("src/app.py", path),
        call("list_dir", path=path),
        call("search", pattern="x", path=path),
    )

    assert all(result.outcome == "failed" and "refused" in result.output for result in results)
    assert (contents(project), contents(outside)) == before and not assistant.questions


async def test_walking_the_project_follows_no_link_out_of_it(start, outside):
    found = await together(start(), call("search", pattern="far"), call("list_dir", pattern="far*"))

    assert {result.output.splitlines()[0] for result in found} == {"No matches.", "Nothing matches far*."}


@pytest.mark.parametrize("path", ["a\0b", "", ".", "a" * 300, "a/" * 3000, "src/app.py/b", "new/"], ids=range(7))
async def test_a_path_that_can_name_no_file_is_refused(start, project, put, path):
    put("src/app.py")

    assert (await in_turn(start(), writing(path))).outcome == "failed"
    assert set(contents(project)) == {"src", "src/app.py"}


@pytest.mark.parametrize("path", ["{project}/a/b/new.py", "a/b/new.py", "../proj/a/./b/new.py"])
async def test_any_path_that_ends_inside_works_and_gets_its_folders(start, project, path):
    await in_turn(start(), writing(path.format(project=project)))

    assert (project / "a/b/new.py").read_text() == "x = 2\n"


@pytest.mark.parametrize("exists", [True, False])
async def test_a_link_inside_is_written_through_and_stays_a_link(start, project, put, exists):
    if exists:
        put("real.py")
    (project / "link.py").symlink_to("real.py")

    await in_turn(start(), reading("link.py"), writing("link.py"))

    assert contents(project) == {"link.py": "real.py", "real.py": b"x = 2\n"}


@pytest.mark.parametrize(
    ("proposal", "swapped", "target"),
    [
        (editing("src/app.py"), "src/app.py", "app.py"),
        (editing("src/app.py"), "src", "."),
        (deleting("src/app.py"), "src", "."),
        (writing("src/a/new.py"), "src", "."),
        (writing("new.py"), "new.py", "new.py"),
        (moving("src/app.py", "lib/moved.py"), "lib", "."),
    ],
)
async def test_a_link_swapped_in_while_the_diff_is_shown_stops_the_write(
    start, project, outside, proposal, swapped, target
):
    (outside / "app.py").write_text("x = 1\n")
    before = contents(outside)

    def swap():
        if (project / swapped).exists():
            (project / swapped).rename(project / "kept")
        (project / swapped).symlink_to(outside / target)

    result = await in_turn(start(approve_after(swap)), proposal)

    assert result.outcome == "failed" and contents(outside) == before


async def test_an_added_folder_is_open_and_its_neighbours_are_not(start, outside):
    assistant = start(add_dirs=("../proj-old",))

    await in_turn(assistant, editing("folder-link/far.py"))

    assert "x = 2" in (await assistant.use("search", pattern="far", path=str(outside))).output
    assert (await in_turn(assistant, writing("../proj-older/new.py"))).outcome == "failed"


@pytest.mark.parametrize(
    "path", [".git/HEAD", ".git/hooks/pre-commit", ".GIT/HEAD", "vendor/.git/HEAD", "vendor/lib/.git", "meta/HEAD"]
)
async def test_git_is_never_written(start, project, put, path):
    put(".git/HEAD"), put("app.py")
    (project / "meta").symlink_to(".git")
    before, assistant = contents(project), start()

    changes = writing(path), editing(path), deleting(path), moving(path, "taken"), moving("app.py", path)
    results = await together(assistant, *changes)

    assert {result.outcome for result in results} == {"failed"}
    assert contents(project) == before and not assistant.questions


PARTS = "..", ".", "src", "app.py", "far.py", "new", "proj", "proj-old", "inner"
LINKS = "file-link", "folder-link", "dangling", "chain", "loop"


@settings(max_examples=400)
@given(parts=st.lists(st.sampled_from(PARTS + LINKS), min_size=1, max_size=6), absolute=st.booleans())
@example(parts=["loop", "..", "folder-link", "new"], absolute=False)
def test_an_accepted_path_is_inside_has_no_links_and_is_the_file_that_the_system_opens(
    project, outside, parts, absolute
):
    written = "/".join([str(project)] * absolute + parts)
    opened = os.path.join(project, written)
    try:
        path = Boundary(project).resolve(written)
    except ToolError:
        assert not os.path.exists(opened) or not (project / written).resolve().is_relative_to(project)
    else:
        assert path.is_relative_to(project) and ".." not in path.parts
        assert not any(each.is_symlink() for each in (path, *path.parents))
        assert not os.path.exists(opened) or path.samefile(opened)
