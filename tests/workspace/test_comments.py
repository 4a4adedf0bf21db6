from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from jchatmind_tui.core.proposals import FileChange, FileState
from jchatmind_tui.workspace.comments import FileLine
from jchatmind_tui.workspace.review import FileReview

STATES = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n"]), max_size=15).map(
    lambda lines: FileState("".join(lines).encode(), 0o100644)
)


@given(STATES, STATES, st.randoms())
def test_whichever_hunks_are_accepted_a_number_and_its_line_lead_to_each_other(before, after, random):
    file = FileReview(FileChange(Path("a"), "a", before, after))
    for hunk in file.hunks:
        hunk.accepted = random.random() < 0.5

    for number, text in enumerate(file.text.splitlines(), 1):
        line = FileLine.at(file, number)
        assert (line.text, line.place) == (text, f"a:{number}")
