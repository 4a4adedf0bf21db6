"""Choosing a model, on the first run and with /model."""

from contextlib import aclosing

from msgspec.structs import replace

from jchatmind_tui.config.endpoint import MissingKeyError, clean_base_url, endpoint_from
from jchatmind_tui.config.extras import require_extra
from jchatmind_tui.config.keys import save_key
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.presets import presets
from jchatmind_tui.config.settings import Settings, save_user_settings
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.messages import Json
from jchatmind_tui.llm.connect import listed_models, with_a_model
from jchatmind_tui.model_check import check
from jchatmind_tui.tui.base import BaseApp
from jchatmind_tui.tui.dialogs import Chooser, Field, Form, Option

_LOCAL = "local"
_OTHER = "other"


def _key_field(example: str = "") -> Field:
    return Field(tr("API key. It is kept in a file that only you can read."), example=example, secret=True)


def _providers(settings: Settings) -> dict[str, Option]:
    profiles = {name: Option(name, tr("your profile")) for name in settings.profiles}
    known = {name: Option(p.title, p.model or p.base_url.removeprefix("http://")) for name, p in presets().items()}
    return profiles | {_LOCAL: Option(tr("On this machine"), tr("SmolLM3-3B, no key, 6.2 GB download"))} | known


async def first_run(app: BaseApp, launch: Launch) -> bool:
    """Ask for a model and save the choice in the user's settings. Returns False if the user cancels."""
    options = {_OTHER: Option(tr("Any server"), tr("an OpenAI-compatible endpoint, and its key"))} | _providers(
        launch.settings()
    )
    text = tr(
        "Which model should do the work? Your choice is remembered. So small a model as SmolLM3 suits small edits."
    )
    while True:
        picked = await app.ask(Chooser(tr("Welcome"), text, [*options.values()]))
        if picked is None:
            return False
        try:
            if values := await _set_up(app, launch, [*options][picked]):
                save_user_settings(values)
                return True
        except SetupError as error:
            text = tr(str(error))


async def pick_model(app: BaseApp, launch: Launch, current: Settings, typed: str) -> Settings | None:
    """The settings that `/model` asks for. With nothing typed, the user picks from the server's list."""
    settings = launch.switched(current, typed) if typed else current
    while True:
        if not await _has_key(app, settings):
            return None
        if typed or (settings.local and settings is not current):
            return settings
        try:
            names = [] if settings.local else sorted(await listed_models(settings))
            problem = ""
        except SetupError as error:
            names = []
            problem = f"{tr(str(error))} {tr('/model NAME still works.')}"
        options = [
            Option(name, tr("in use") if settings is current and name == current.model else "") for name in names
        ]
        picked = await app.ask(Chooser(tr("Model"), problem, [*options, Option(tr("Another provider…"))]))
        if picked is None or picked < len(names):
            return None if picked is None else replace(settings, model=names[picked])
        providers = _providers(current)
        picked = await app.ask(Chooser(tr("Provider"), "", [*providers.values()]))
        if picked is None:
            return None
        settings = launch.switched(current, [*providers][picked])


async def _has_key(app: BaseApp, settings: Settings) -> bool:
    """Whether the model has the key it needs. If it is missing, ask the user for it and save it."""
    try:
        return settings.local or bool(endpoint_from(settings))
    except MissingKeyError as missing:
        provider = missing.provider
        base_url = missing.base_url

    async def keep(entered: list[str]) -> bool:
        endpoint_from(replace(settings, api_key=entered[0]))
        save_key(base_url, entered[0])
        return True

    return bool(await app.ask(Form(provider, [_key_field()], keep)))


async def _set_up(app: BaseApp, launch: Launch, name: str) -> Json | None:
    """The settings to save, once a real request has worked with them."""
    if name == _LOCAL:
        require_extra("local")
        return {"local": True}
    if name in launch.settings().profiles:
        return {"provider": name}
    preset = presets().get(name)
    address = (launch.environment.get(preset.base_url_variable) or preset.base_url) if preset else ""
    variable = next((v for v in (preset.key_variables if preset else ()) if launch.environment.get(v)), "")
    fields = [
        Field(tr("Base URL"), address, "http://localhost:8000/v1"),
        Field(tr("Model"), preset.model if preset else "", tr("the first that the server lists")),
        _key_field(tr(f"{variable} is set, and will be used") if variable else ""),
    ]

    async def try_out(entered: list[str]) -> Json:
        """Test the entered address, model and key, save the key if they work, and return the settings to use."""
        entered_url, model, key = entered
        base_url = clean_base_url(entered_url, preset.path if preset else "")
        values: Json = {"provider": name} if preset else {}
        if not preset or entered_url != address:
            values["base_url"] = base_url
        settings = await with_a_model(replace(launch.settings(), **values, model=model, api_key=key))
        async with aclosing(check(settings)) as findings:
            finding = await anext(findings)
            if finding.state == "failed":
                raise SetupError(finding.detail)
        if key:
            save_key(base_url, key)
        return values | {"model": settings.model or endpoint_from(settings).model}

    return await app.ask(Form(preset.title if preset else tr("Any server"), fields, try_out))
