import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jchatmind_tui.core import diff
from jchatmind_tui.core.diff import runs, tally

LINES = st.lists(st.sampled_from("abcdefgh"), max_size=30)


@pytest.mark.parametrize("max_exact_pairs", [0, 12, 10_000])
@given(LINES, LINES)
def test_a_diff_is_true_on_either_side_of_the_cut_off(max_exact_pairs, old, new):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(diff, "_MAX_EXACT_PAIRS", max_exact_pairs)
        found = list(runs(old, new))

    assert [line for run in found for line in old[run.old_start : run.old_end]] == old
    assert [line for run in found for line in new[run.new_start : run.new_end]] == new
    assert all(old[r.old_start : r.old_end] == new[r.new_start : r.new_end] for r in found if r.same)
    assert all(left.same != right.same for left, right in zip(found, found[1:], strict=False))  # noqa: RUF007


def test_scattered_edits_in_a_large_file_stay_small():
    old = [f"{number % 7 and number}\n" for number in range(30_000)]
    new = [line if number % 1000 else "changed\n" for number, line in enumerate(old)]

    assert tally(old, new) == (30, 30)


@pytest.mark.parametrize("reorder", [list.reverse, random.Random(0).shuffle])
def test_a_reordered_large_file_never_goes_to_the_exact_diff_whole(monkeypatch, reorder):
    sizes, exact = [], diff._exact_matches
    monkeypatch.setattr(diff, "_exact_matches", lambda a, b, *at: sizes.append(len(a) * len(b)) or exact(a, b, *at))
    old = [f"{number}\n" for number in range(25_000)]
    new = list(old)
    reorder(new)

    added, removed = tally(old, new)

    assert added == removed > 20_000 and sum(sizes) < 1000 * len(old)
