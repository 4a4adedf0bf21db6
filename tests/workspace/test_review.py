import pytest

from jchatmind_tui.workspace.review import Review
from tests.support.actions import contents, editing, moving, reading, together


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
