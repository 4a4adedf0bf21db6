"""Choosing a model, on the first run and with /model."""

import asyncio
from collections.abc import Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import NamedTuple

from msgspec.structs import replace

from jchatmind_tui.config.endpoint import MissingKeyError, clean_base_url, endpoint_from
from jchatmind_tui.config.extras import require_extra
from jchatmind_tui.config.keys import save_key, saved_keys
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.presets import presets
from jchatmind_tui.config.settings import Settings, save_user_settings
from jchatmind_tui.core.errors import SetupError
from jchatmind_tui.core.events import RequestFailed
from jchatmind_tui.core.language import tr
from jchatmind_tui.core.messages import Json
from jchatmind_tui.core.text import counted
from jchatmind_tui.llm.connect import ListingError, is_chat_model, listed_models
from jchatmind_tui.model_check import check
from jchatmind_tui.tui.base import BaseApp
from jchatmind_tui.tui.dialogs import Chooser, Field, FieldError, Form, Option

_LOCAL = "local"
_OTHER = "other"
USUAL_SERVERS = ("ollama", "lmstudio")
_SECONDS_TO_ANSWER = 1.0


class _ServerFields(NamedTuple):
    """The fields of the form that sets up a server."""

    url: Field
    model: Field
    key: Field

    def at_fault(self, failure: RequestFailed) -> Field:
        """The field to correct after a failed request. In doubt it is the key's, which hides what is pasted."""
        if failure.kind in ("connect", "certificate", "malformed"):
            return self.url
        if failure.kind == "not_found":
            is_about_the_model = "model" in failure.message.lower() or "模型" in failure.message
            return self.model if is_about_the_model else self.url
        return self.model if failure.kind == "bad_request" else self.key


def _key_field(example: str = "") -> Field:
    return Field(tr("API key. It is kept in a file that only you can read."), example=example, secret=True)


def _providers(settings: Settings) -> dict[str, Option]:
    profiles = {name: Option(name, tr("your profile")) for name in settings.profiles}
    known = {}
    for name, preset in presets().items():
        detail = preset.model or preset.base_url.removeprefix("http://")
        known[name] = Option(tr(preset.title), detail, " ".join([name, preset.title, *preset.other_names]))
    return profiles | {_LOCAL: Option(tr("On this machine"), tr("SmolLM3-3B, no key, 1.9 GB download"))} | known


async def first_run(app: BaseApp, launch: Launch) -> bool:
    """Ask for a model and save the choice in the user's settings. Returns False if the user cancels."""
    settings = launch.settings()
    running = await _running_servers(settings)
    options = {
        name: Option(presets()[name].title, tr(f"running here, with {counted(len(models), 'model')}"))
        for name, models in running.items()
    }
    options[_OTHER] = Option(tr("Any server"), tr("an OpenAI-compatible endpoint, and its key"))
    options |= {name: option for name, option in _providers(settings).items() if name not in running}
    text = tr(
        "Which model should do the work? Your choice is remembered. SmolLM3 needs no key, but it is small and slow: "
        "it can make a small edit or fix one short function, and cannot build a feature."
    )
    while True:
        picked = await app.ask(Chooser(tr("Welcome"), text, [*options.values()]))
        if picked is None:
            return False
        name = [*options][picked]
        try:
            if values := await (
                _choose_among(app, name, running[name]) if name in running else _set_up(app, launch, name)
            ):
                save_user_settings(values)
                return True
        except SetupError as error:
            text = tr(str(error))


async def _running_servers(settings: Settings) -> dict[str, list[str]]:
    """The chat models of each usual server that answers on this machine."""

    async def models_of(name: str) -> list[str]:
        with suppress(SetupError, TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_ANSWER):
                # With fresh settings, so that no key of the user's goes to whatever listens there.
                return await _chat_models(Settings(provider=name))
        return []

    names = [name for name in USUAL_SERVERS if name not in settings.profiles]
    found = await asyncio.gather(*map(models_of, names))
    return {name: models for name, models in zip(names, found, strict=True) if models}


async def _chat_models(settings: Settings) -> list[str]:
    return sorted(filter(is_chat_model, await listed_models(settings)))


async def _choose_among(app: BaseApp, provider: str, models: list[str]) -> Json | None:
    picked = await app.ask(Chooser(tr("Model"), "", [Option(name) for name in models], searches=True))
    return None if picked is None else {"provider": provider, "model": models[picked]}


async def pick_model(app: BaseApp, launch: Launch, current: Settings, typed: str) -> Settings | None:
    """The settings that `/model` asks for. With nothing typed, the user picks from the server's list."""
    settings = launch.switched(current, typed) if typed else current
    while True:
        if not await _has_key(app, settings):
            return None
        if typed or (settings.local and settings is not current):
            return settings
        try:
            names = [] if settings.local else await _chat_models(settings)
            problem = ""
        except SetupError as error:
            if await _has_replaced_key(app, settings, error):
                continue
            names = []
            problem = f"{tr(str(error))}\n{tr('/model NAME still works.')}"
        options = [
            Option(name, tr("in use") if settings is current and name == current.model else "") for name in names
        ]
        picked = await app.ask(
            Chooser(tr("Model"), problem, [*options, Option(tr("Another provider…"))], searches=True)
        )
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
        return await _ask_for_key(app, settings, missing.provider, missing.base_url)


async def _has_replaced_key(app: BaseApp, settings: Settings, error: SetupError) -> bool:
    """If the server refused a saved key, ask the user for another. Returns whether they gave one."""
    if not (isinstance(error, ListingError) and error.failure.kind == "auth"):
        return False
    endpoint = endpoint_from(settings)
    is_saved = saved_keys().get(endpoint.base_url) == endpoint.api_key
    return is_saved and await _ask_for_key(app, settings, tr("The saved key was refused"), endpoint.base_url)


async def _ask_for_key(app: BaseApp, settings: Settings, title: str, base_url: str) -> bool:
    """Ask for a server's key and save it. Returns False if the user cancels."""

    async def keep(entered: list[str]) -> bool:
        endpoint_from(replace(settings, api_key=entered[0]))
        save_key(base_url, entered[0])
        return True

    return bool(await app.ask(Form(title, [_key_field()], keep)))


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
    fields = _ServerFields(
        url=Field(tr("Base URL"), address, "http://localhost:8000/v1"),
        model=Field(tr("Model"), preset.model if preset else "", tr("leave empty to choose from the server's list")),
        key=_key_field(tr(f"{variable} is set, and will be used") if variable else ""),
    )

    async def try_out(entered: list[str]) -> Json:
        """Test the entered address, model and key, save the key if they work, and return the settings to use."""
        entered_url, model, key = entered
        with _blaming(fields.url):
            base_url = clean_base_url(entered_url, preset.path if preset else "")
        values: Json = {"provider": name} if preset else {}
        if not preset or entered_url != address:
            values["base_url"] = base_url
        settings = replace(launch.settings(), **values, model=model, api_key=key)
        with _blaming(fields.key):
            endpoint_from(settings)
        if not model:
            settings = replace(settings, model=await _choose_listed_model(app, settings, fields))
        async with aclosing(check(settings)) as findings:
            finding = await anext(findings)
        if finding.failure:
            raise FieldError(finding.detail, fields.at_fault(finding.failure))
        if key:
            save_key(base_url, key)
        return values | {"model": settings.model}

    return await app.ask(Form(tr(preset.title if preset else "Any server"), fields, try_out))


async def _choose_listed_model(app: BaseApp, settings: Settings, fields: _ServerFields) -> str:
    """Let the user choose one of the server's models. Raises `FieldError` if none is chosen."""
    try:
        names = await _chat_models(settings)
    except ListingError as error:
        raise FieldError(str(error), fields.at_fault(error.failure)) from error
    if not names:
        raise FieldError("The server lists no model. Load one there, or type its name.", fields.model)
    picked = await app.ask(Chooser(tr("Model"), "", [Option(name) for name in names], searches=True))
    if picked is None:
        raise FieldError("Type the name of a model, or leave it empty and choose one.", fields.model)
    return names[picked]


@contextmanager
def _blaming(field: Field) -> Iterator[None]:
    """Turn a `SetupError` into an error of one field."""
    try:
        yield
    except SetupError as error:
        raise FieldError(str(error), field) from error
