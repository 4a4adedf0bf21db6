from hypothesis import given
from hypothesis import strategies as st

from jchatmind_tui.core.findings import Diagnostic
from jchatmind_tui.diagnostics.comparison import new_errors


def errors_in(lines):
    return [Diagnostic("a", number, line, "fake") for number, line in enumerate(lines, 1) if line.startswith("bad")]


def caused(old, new):
    texts = ["".join(f"{line}\n" for line in side) for side in (old, new)]
    return [(error.line, error.message) for error in new_errors(texts[0], errors_in(old), texts[1], errors_in(new))]


def test_of_two_equal_errors_the_new_one_is_that_on_the_added_line():
    assert caused(["a", "b", "bad"], ["bad", "a", "b", "bad"]) == [(1, "bad")]


def test_an_error_that_names_a_line_stays_old_when_lines_are_added_above():
    assert caused(["bad, see line 1"], ["a", "bad, see line 2"]) == []


LINES = st.lists(st.sampled_from(["a", "b", "bad x", "bad y"]), max_size=12)


@given(LINES, LINES)
def test_however_lines_move_only_the_surplus_of_each_error_is_new(old, new):
    messages = [message for _, message in caused(old, new)]

    for message in ("bad x", "bad y"):
        assert messages.count(message) == max(0, new.count(message) - old.count(message))
