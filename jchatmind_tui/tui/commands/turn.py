"""Answering, stopping and steering the agent."""

from typing import TYPE_CHECKING, get_args

from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.proposals import Answer, Mode
from jchatmind_tui.core.text import one_line
from jchatmind_tui.tui.commands import typed_or_next
from jchatmind_tui.tui.panes.jobs import addresses_of

if TYPE_CHECKING:
    from jchatmind_tui.tui.app import ChatApp


def approve(app: "ChatApp", _: str) -> None:
    if _is_pending(app):
        app.main.approval.answer(Answer("approved"))


def always(app: "ChatApp", _: str) -> None:
    pane = app.main.approval
    if not _is_pending(app):
        return
    if pane.rules_on_offer:
        pane.answer(Answer("approved", always=True))
    else:
        app.main.flash(tr("To give a rule for this, open the full review and press a."))


def reject(app: "ChatApp", reason: str) -> None:
    pane = app.main.approval
    if _is_pending(app) and pane.state:
        pane.answer(Answer("rejected", reason or pane.state.review.reasons))


def fix(app: "ChatApp", reason: str) -> None:
    """Reject the proposal, and give the model what its checks found."""
    pane = app.main.approval
    if not _is_pending(app) or not pane.state:
        return
    if pane.has_problems:
        pane.answer(Answer("rejected", reason or pane.state.review.reasons, is_sent_back=True))
    else:
        app.main.flash(tr("The checks have found nothing to send back."))


async def review(app: "ChatApp", _: str) -> None:
    """Open the pending action in the full review, and pass on the answer."""
    from jchatmind_tui.tui.review.proposal import ReviewScreen

    pane = app.main.approval
    state = pane.state
    if not _is_pending(app) or not state:
        return

    def is_still_asked() -> bool:
        """An answer belongs to the question that was shown, and to no later one."""
        return pane.is_pending and pane.state is state

    screen = ReviewScreen(state, await ReviewScreen.lay_out(state))
    if not is_still_asked() or any(other.has_class("-reviewing") for other in app.screen_stack):
        return
    answer = await app.ask(screen)
    if not is_still_asked():
        return
    if answer:
        pane.answer(answer)
    else:
        pane.present()


async def checks(app: "ChatApp", _: str) -> None:
    from jchatmind_tui.tui.checks_dialog import show_checks

    await show_checks(app, app.runtime)


def stop(app: "ChatApp", _: str) -> None:
    """Close what is open, or else interrupt the turn."""
    if not app.main.close_what_is_open():
        app.session.interrupt()


def retry(app: "ChatApp", _: str) -> None:
    agent = app.idle_runtime.agent
    if not agent.history.items:
        raise SetupError(tr("There is nothing to retry."))
    app.session.retry()


def mode(app: "ChatApp", name: str) -> None:
    """Switch to the named approval mode, or to the next one."""
    new_mode = typed_or_next(get_args(Mode), app.runtime.policy.mode, name)
    app.session.set_mode(new_mode)
    app.main.show_mode(new_mode)


async def jobs(app: "ChatApp", typed: str) -> None:
    from jchatmind_tui.tui.dialogs import Chooser, Option

    running = app.main.jobs.running
    if not running:
        raise SetupError(tr("No job is running."))
    numbers = [str(job.number) for job in running]
    if not typed:
        options = [Option(f"{job.number}  {one_line(job.command, 42)}", addresses_of(job)) for job in running]
        picked = await app.ask(Chooser(tr("Jobs"), tr("Enter stops one."), options))
        if picked is None:
            return
        typed = numbers[picked]
    await app.session.stop_job(int(typed_or_next(numbers, typed, typed)))


async def model(app: "ChatApp", typed: str) -> None:
    """Switch to the typed model, or let the user choose one."""
    from jchatmind_tui.tui.model_picker import pick_model

    if settings := await pick_model(app, app.launch, app.idle_runtime.settings, typed):
        await app.idle_session.set_model(settings)


async def effort(app: "ChatApp", typed: str) -> None:
    """Set the typed effort, or let the user choose one."""
    from jchatmind_tui.tui.effort_picker import pick_effort

    await pick_effort(app, typed)


async def context(app: "ChatApp", _: str) -> None:
    """Show what fills the context, and compact it if the user asks."""
    from jchatmind_tui.tui.context_screen import ContextScreen

    if await app.ask(ContextScreen(app.idle_runtime.context)):
        compact(app, "")


def compact(app: "ChatApp", focus: str) -> None:
    agent = app.idle_runtime.agent
    if not agent.history.items:
        raise SetupError(tr("There is nothing to compact yet."))
    app.session.compact(focus)


def _is_pending(app: "ChatApp") -> bool:
    if not app.main.approval.is_pending:
        app.main.flash(tr("Nothing is waiting for approval."))
    return app.main.approval.is_pending
