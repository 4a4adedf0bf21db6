import pytest

from jchatmind_tui.core.events import FilesChanged
from jchatmind_tui.core.wording import describe_changes
from tests.support.actions import contents, deleting, editing, in_turn, moving, together, writing
from tests.support.assistant import reject

IMAGE = b"\x89PNG\r\n\x1a\n\0\0\xff"


@pytest.mark.parametrize(
    ("to", "lands"), [("b.png", "b.png"), ("a/b/c.png", "a/b/c.png"), ("new/", "new/a.png"), ("src", "src/a.png")]
)
async def test_a_move_carries_any_bytes_to_a_name_or_into_a_folder(start, project, put, to, lands):
    file = put("a.png", IMAGE)
    put("src/app.py")

    result = await in_turn(start(), moving("a.png", to))

    assert (project / lands).read_bytes() == IMAGE and not file.exists() and lands in result.output


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (moving("a.py", "src/b.py"), "exists"),
        (moving("a.py", "a.py"), "exists"),
        (moving("gone.py", "c.py"), "does not exist"),
        (moving("src", "lib"), "is a folder"),
        (deleting("src"), "is a folder"),
        (deleting("."), "is a folder"),
        (deleting("b.py"), "Did you mean src/b.py"),
    ],
)
async def test_a_move_or_delete_that_cannot_be_done_says_why(start, project, put, change, why):
    put("a.py"), put("src/b.py", "b\n")
    before = contents(project)

    assert why in (await in_turn(start(), change)).output
    assert contents(project) == before


async def test_a_file_is_deleted_only_once_approved(start, put):
    file = put("a.png", IMAGE)

    await in_turn(start(reject()), deleting("a.png"))
    assert file.exists()
    await in_turn(start(), deleting("a.png"))
    assert not file.exists()


@pytest.mark.parametrize(("change", "left"), [(deleting("link"), {}), (moving("link", "alias"), {"alias": "a.py"})])
async def test_moving_or_deleting_a_link_leaves_its_target(start, project, put, change, left):
    put("a.py")
    (project / "link").symlink_to("a.py")

    await in_turn(start(), change)

    assert contents(project) == {"a.py": b"x = 1\n"} | left


@pytest.mark.parametrize(
    ("changes", "after"),
    [
        ([moving("a", "b"), editing("b")], {"b": b"x = 2\n"}),
        ([editing("a"), moving("a", "b")], {"b": b"x = 2\n"}),
        ([moving("a", "b"), writing("a", "new")], {"a": b"new", "b": b"x = 1\n"}),
        ([moving("a", "b"), writing("b", "blind")], {"b": b"x = 1\n"}),
        ([writing("b"), deleting("b")], {"a": b"x = 1\n"}),
        ([writing("b", "new"), writing("b/c")], {"a": b"x = 1\n", "b": b"new"}),
    ],
)
async def test_the_writes_of_one_step_build_on_each_other(start, project, put, changes, after):
    put("a")

    await together(start(), *changes)

    assert contents(project) == after


async def test_two_moves_in_a_row_are_reported_as_moves(start, put, project):
    put("a.py")
    assistant = start()

    results = await together(assistant, moving("a.py", "b.py"), moving("b.py", "c.py"))

    assert [result.output for result in results] == ["Moved a.py to b.py.", "Moved b.py to c.py."]
    assert [line for line, _ in describe_changes(assistant.events(FilesChanged)[-1])] == ["Moved a.py to c.py"]
    assert [path.name for path in project.iterdir()] == ["c.py"]
