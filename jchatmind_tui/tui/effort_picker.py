"""Choosing how hard the model thinks."""

from typing import TYPE_CHECKING, get_args

from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.model import Effort
from jchatmind_tui.tui.dialogs import Chooser, Option

if TYPE_CHECKING:
    from jchatmind_tui.tui.app import ChatApp

_DEFAULT = "default"
MEANINGS = {
    _DEFAULT: "What the provider chooses",
    "off": "No thinking: the fastest and the cheapest",
    "low": "For small, clear tasks",
    "medium": "For most work",
    "high": "For hard problems",
    "max": "As much as it can: the slowest and the dearest",
}
_BY_NAME: dict[str, Effort | None] = {_DEFAULT: None} | {effort: effort for effort in get_args(Effort)}


async def pick_effort(app: "ChatApp", typed: str) -> None:
    """Set the typed effort. If none was typed, offer those that the model has."""
    runtime = app.idle_runtime
    nearest = runtime.context.model.connection.efforts
    if not nearest:
        raise SetupError(tr(f"{runtime.model_name} has no setting for how hard it thinks."))
    if not typed:
        names = [_DEFAULT, *dict.fromkeys(nearest.values())]
        current = names.index(nearest.get(runtime.settings.effort, _DEFAULT))
        options = [Option(name, tr(MEANINGS[name])) for name in names]
        picked = await app.ask(Chooser(tr("Effort"), "", options, first=current))
        if picked is None:
            return
        typed = names[picked]
    if typed not in _BY_NAME:
        raise SetupError(tr(f"{typed!r} is not one of: {', '.join(_BY_NAME)}."))
    await app.idle_session.set_effort(_BY_NAME[typed])
