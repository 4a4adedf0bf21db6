"""What `eval` prints. Everything is `Text`, so that no name or message is read as markup."""

from collections.abc import Callable, Sequence
from datetime import datetime

from rich.table import Table
from rich.text import Text

from jchatmind_tui.core.language import tr
from jchatmind_tui.core.text import abbreviated, counted, dollars, visible
from jchatmind_tui.evals.history import Run
from jchatmind_tui.evals.trial import Score

_BAR_WIDTH = 20
_MAX_RUNS = 20


def line_for(score: Score, place: str, name_width: int) -> Text:
    """One task's result, with the reason and a replay command if it failed."""
    mark = ("✗", "red") if score.fault else ("✓", "green")
    spent = f"{tr(counted(score.steps, 'step')):>8} {abbreviated(score.tokens):>6} tokens {score.seconds:4.0f} s"
    line = Text.assemble((place, "dim"), " ", mark, f" {visible(score.task):{name_width}}  ", (spent, "dim"))
    if score.fault:
        indent = "\n" + " " * (len(place) + 3)
        ending = "" if score.outcome == "answered" else f" ({score.outcome.replace('_', ' ')})"
        line.append(f"{indent}{visible(tr(score.fault))}{ending}")
        line.append(f"{indent}jchatmind-tui replay {score.session_id}", "cyan")
    return line


def summary_of(scores: Sequence[Score]) -> Table:
    """A table of a run's pass rates and totals."""
    table = Table.grid(padding=(0, 2))
    table.add_row(Text(tr("Passed"), "bold"), _pass_rate_bar([not score.fault for score in scores]))
    for tag in sorted({tag for score in scores for tag in score.tags}):
        table.add_row(
            Text(f"  {visible(tag)}"), _pass_rate_bar([not score.fault for score in scores if tag in score.tags])
        )
    table.add_row(
        Text(tr("First-try edits"), "bold"), _pass_rate_bar([edit for score in scores for edit in score.first_edits])
    )
    costs = [score.cost_usd for score in scores]
    totals: dict[str, tuple[float, Callable[[float], str]]] = {
        "Steps": (sum(score.steps for score in scores), lambda steps: f"{round(steps, 1):g}"),
        "Tokens": (sum(score.tokens for score in scores), abbreviated),
        "Time": (sum(score.seconds for score in scores), lambda seconds: f"{seconds:,.0f} s"),
    }
    for title, (total, format_value) in totals.items():
        table.add_row(
            Text(tr(title), "bold"),
            Text.assemble(format_value(total), (", " + tr(f"{format_value(total / len(scores))} a task"), "dim")),
        )
    table.add_row(Text(tr("Cost"), "bold"), Text(tr(dollars(None if None in costs else sum(filter(None, costs))))))
    return table


def plot_of(runs: Sequence[Run]) -> Table:
    """A bar chart of the pass rates of the latest runs."""
    table = Table.grid(padding=(0, 2))
    for run in runs[-_MAX_RUNS:]:
        when = Text(f"{datetime.fromtimestamp(run.time):%Y-%m-%d %H:%M}", "dim", no_wrap=True)
        table.add_row(when, _pass_rate_bar([not score.fault for score in run.scores]), Text(visible(run.model)))
    return table


def _pass_rate_bar(passes: Sequence[bool]) -> Text:
    if not passes:
        return Text(tr("none"), "dim")
    share = sum(passes) / len(passes)
    filled = round(share * _BAR_WIDTH)
    bar = ("█" * filled, "green"), ("░" * (_BAR_WIDTH - filled), "dim")
    return Text.assemble(*bar, f" {share:4.0%}", (f"  {sum(passes)}/{len(passes)}", "dim"), no_wrap=True)
