"""The settings, and the user's own file of them."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, ValidationError, convert, field

from jchatmind_tui.config.files import update_toml
from jchatmind_tui.config.folders import config_folder
from jchatmind_tui.config.hooks import HookSetting
from jchatmind_tui.config.model_profile import ModelProfile
from jchatmind_tui.config.presets import Api
from jchatmind_tui.core.messages import Json
from jchatmind_tui.core.model import Effort
from jchatmind_tui.core.proposals import Mode
from jchatmind_tui.core.rules import problem_with

Positive = Annotated[int, Meta(gt=0)]
HeaderName = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]+\Z")]
HeaderValue = Annotated[str, Meta(pattern=r"\A([!-~]([ -~]*[!-~])?)?\Z")]
ToolProtocol = Literal["auto", "native", "react", "json", "tagged"]


class Price(Struct, frozen=True, forbid_unknown_fields=True):
    """A model's prices, in US dollars per million tokens."""

    input: Annotated[float, Meta(ge=0)]
    output: Annotated[float, Meta(ge=0)]
    cached: Annotated[float, Meta(ge=0)] | None = None


class LanguageServerSetting(Struct, frozen=True, forbid_unknown_fields=True):
    """A language server that the user adds, changes or turns off."""

    command: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()
    language: str = ""
    """The name by which the server knows the language. By default it is the file's extension."""
    disabled: bool = False


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Every setting, with its default. docs/settings.md describes them."""

    provider: str = ""
    profiles: dict[str, Json] = field(default_factory=dict)
    model: str = ""
    summary_model: str = ""
    explore_model: str = ""
    execute_model: str = ""
    embedding_model: str = ""
    model_aliases: dict[str, str] = field(default_factory=dict)
    base_url: str = ""
    api: Api | None = None
    api_key: str = ""
    api_key_variable: str = ""
    tool_protocol: ToolProtocol = "auto"
    model_profile: Json = field(default_factory=dict)
    extra_body: Json = field(default_factory=dict)
    headers: dict[HeaderName, HeaderValue] = field(default_factory=dict)
    requests_per_minute: Annotated[float, Meta(gt=0)] | None = None
    max_retries: Annotated[int, Meta(ge=0)] = 5
    stall_seconds: Annotated[float, Meta(gt=0)] | None = None
    ca_bundle: str = ""
    local: bool = False
    stream: bool = True
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    max_tokens: Positive | None = None
    effort: Effort | None = None
    tool_choice: Literal["auto", "none", "required"] | None = None
    context_window: Positive | None = None
    max_steps: Positive = 50
    timeout: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    mode: Mode = "ask"
    add_dirs: tuple[str, ...] = ()
    document_dirs: tuple[str, ...] = ()
    mcp_servers: dict[str, Json] = field(default_factory=dict)
    mcp_tool_search: bool | None = None
    allow: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    hooks: tuple[HookSetting, ...] = ()
    check_command: str = ""
    language_servers: dict[str, LanguageServerSetting] = field(default_factory=dict)
    encoding: str = ""
    sandbox_network: bool = False
    sandbox_read: tuple[str, ...] = ()
    sandbox_write: tuple[str, ...] = ()
    projects: dict[str, Json] = field(default_factory=dict)
    prices: dict[str, Price] = field(default_factory=dict)
    max_cost: Annotated[float, Meta(gt=0)] | None = None
    token_budget: Positive | None = None
    theme: str = "dark"
    language: Literal["auto", "en", "zh"] = "auto"
    keys: dict[str, str] = field(default_factory=dict)
    notify: bool = True
    kitty_keyboard: bool = True

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"There is no encoding {self.encoding!r}, such as gbk or big5 - at `$.encoding`") from None
        for setting, rules in (("allow", self.allow), ("ask", self.ask), ("deny", self.deny)):
            for rule in rules:
                if problem := problem_with(rule, is_deny=setting != "allow"):
                    raise ValueError(f"{problem} - at `$.{setting}`")
        try:
            convert(self.model_profile, ModelProfile)
        except ValidationError as error:
            problem, _, place = str(error).partition(" - at `$")
            raise ValueError(f"{problem} - at `$.model_profile{place or '`'}") from None

    @property
    def names_a_model(self) -> bool:
        return bool(self.local or self.model or self.provider or self.base_url)


def user_config() -> Path:
    """The path of the user's settings file."""
    return config_folder() / "config.toml"


def save_user_settings(values: Json) -> None:
    update_toml(user_config(), values)
