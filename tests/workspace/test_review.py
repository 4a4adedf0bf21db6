import pytest

from jchatmind_tui.workspace.review import Review
from tests.support.actions import contents, deleting, editing, moving, reading, together, writing


@pytest.mark.parametrize(
    ("rejected", "expected"),
    [([], {"c": b"2\nx\ny\n4\n"}), ([0], {"c": b"1\nx\ny\n4\n"}), ([0, 1], {"a": b"1\nx\ny\n3\n"})],
)
async def test_a_move_and_its_edits_are_reviewed_as_one_file(start, project, rejected, expected):
    async def answer(question):
        review = Review(question.proposal.files)
        [file] = review.files
        assert (file.moved_from.name, len(file.hunks)) == ("a", 2)
        for index in rejected:
            file.hunks[index].accepted = False
        return review.answer()

    (project / "a").write_text("1\nx\ny\n3\n")
    assistant = start(answer)
    await together(assistant, reading("a"))

    await together(assistant, moving("a", "b"), editing("b"), moving("b", "c"), editing("c", "3", "4"))

    assert contents(project) == expected


OLD, NEW = b"1\nx\ny\n3\n", b"2\nx\ny\n4\n"


@pytest.mark.parametrize(
    ("rejected", "expected"),
    [([], {"a": NEW}), ([0], {"a": b"1\nx\ny\n4\n", "b": NEW}), ([0, 1], {"a": OLD, "b": NEW})],
)
async def test_a_move_onto_a_deleted_file_is_one_entry_and_never_loses_its_source(
    start, put, project, rejected, expected
):
    async def answer(question):
        review = Review(question.proposal.files)
        [file] = review.files
        assert (file.moved_from.name, "".join(file.old).encode()) == ("b", OLD)
        for index in rejected:
            file.hunks[index].accepted = False
        return review.answer()

    put("a", OLD)
    put("b", NEW)

    await together(start(answer), deleting("a"), moving("b", "a"))

    assert contents(project) == expected


@pytest.mark.parametrize("refill", [writing("a"), moving("b", "a")])
async def test_rejecting_a_move_keeps_its_source_from_being_overwritten(start, put, project, refill):
    async def answer(question):
        review = Review(question.proposal.files)
        for file, hunk in review.hunks:
            hunk.accepted = file.change.name != "backup"
        return review.answer()

    put("a", OLD)
    put("b", NEW)

    first, *_ = await together(start(answer), moving("a", "backup"), refill, writing("c", "c"))

    assert contents(project) == {"a": OLD, "b": NEW, "c": b"c"} and "a: left as it was" in first.output
