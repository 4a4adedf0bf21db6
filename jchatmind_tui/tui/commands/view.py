"""Commands that change only the view. They work in a replay too."""

from textual.actions import SkipAction

from jchatmind_tui.config.settings import save_user_settings
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.language import tr
from jchatmind_tui.tui.actions import offered_actions
from jchatmind_tui.tui.base import BaseApp
from jchatmind_tui.tui.commands import typed_or_next
from jchatmind_tui.tui.dialogs import Chooser, Option, TextViewer, ask_for_text
from jchatmind_tui.tui.drawing.guide import help_page
from jchatmind_tui.tui.lineview import LineView
from jchatmind_tui.tui.panes.trace import FILTERS
from jchatmind_tui.tui.theme import load_palette, theme_names


def output(app: BaseApp, _: str) -> None:
    """Open the pending check's output or else the conversation's last command or change."""
    blocks = app.main.openable_blocks()
    if not blocks:
        raise SetupError(tr("No command has run yet."))
    app.main.open_in_full(blocks[-1])


def checklist(app: BaseApp, _: str) -> None:
    """Fold the plan, hide it or show it again."""
    if not app.main.plan.next_view():
        app.main.flash(tr("There is no plan."))


def trace(app: BaseApp, _: str) -> None:
    """Move the focus to the trace, or back to the composer."""
    app.main.toggle_trace()


def fold(app: BaseApp, _: str) -> None:
    """Fold or unfold all turns in the trace."""
    app.main.trace.fold_all()


def filter(app: BaseApp, kind: str) -> None:
    """Show only the named kind of trace row, or switch to the next kind."""
    app.main.trace.narrow(kind=typed_or_next([*FILTERS], app.main.trace.kind, kind))


async def find(app: BaseApp, words: str) -> None:
    """Show only the trace rows that contain `words`."""
    if not words:
        words = await app.ask(ask_for_text(tr("Search the trace"), tr("Rows that hold:"))) or ""
    if words:
        app.main.show_trace()
    app.main.trace.narrow(words=words)


def zoom(app: BaseApp, _: str) -> None:
    """Maximise the trace, or restore its size."""
    app.main.toggle_class("-zoomed")
    app.main.show_trace()


def hide(app: BaseApp, pane: str) -> None:
    """Hide or show the side panes, or the named pane."""
    app.main.focus_composer()
    app.main.toggle_class(f"-no-{typed_or_next(['side', 'trace', 'tokens'], 'side', pane or 'side')}")


def up(app: BaseApp, _: str) -> None:
    _turn_page(app, -1)


def down(app: BaseApp, _: str) -> None:
    _turn_page(app, 1)


async def theme(app: BaseApp, name: str) -> None:
    """Switch to the named theme, or let the user choose one with a live preview."""
    names = theme_names()
    before = app.palette.name
    problems = {other: _problem_with(other) for other in names}

    def preview(index: int) -> None:
        app.use_theme(before if problems[names[index]] else names[index])

    if not name:
        options = [Option(other, tr("has a mistake") if problem else "") for other, problem in problems.items()]
        chooser = Chooser(tr("Theme"), "", options, first=names.index(before), preview=preview)
        picked = await app.ask(chooser.add_class("-aside"))
        name = "" if picked is None else names[picked]
    app.use_theme(before)
    if name:
        app.use_theme(name)
        if app.IS_LIVE:
            save_user_settings({"theme": name})


async def palette(app: BaseApp, _: str) -> None:
    """Let the user search the actions and run one."""
    offered = offered_actions(is_question_pending=app.main.approval.is_pending)
    actions = [action for action in offered if action in app.ACTIONS]
    options = [Option(f"/{a.name:<12}{app.keymap.label(a.name):<9}", tr(a.help), a.help) for a in actions]
    picked = await app.ask(Chooser(tr("Actions"), "", options))
    if picked is not None:
        app.call_later(app.action_run, actions[picked].name)


def help(app: BaseApp, _: str) -> None:
    app.push_screen(TextViewer(tr("Keys and commands"), help_page(app.ACTIONS, app.keymap, with_typing=app.IS_LIVE)))


def quit(app: BaseApp, _: str) -> None:
    app.exit()


def _turn_page(app: BaseApp, direction: int) -> None:
    main = app.main
    if isinstance(app.focused, LineView):
        app.focused.turn_page(direction)
    elif app.screen is not main:
        raise SkipAction
    else:
        (main.approval if main.approval.is_pending else main.conversation).turn_page(direction)


def _problem_with(theme_name: str) -> str:
    try:
        load_palette(theme_name)
    except SetupError as error:
        return str(error)
    return ""
