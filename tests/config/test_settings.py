import pytest

from jchatmind_tui.config.endpoint import endpoint_from
from jchatmind_tui.config.keys import save_key
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.settings import Settings, save_user_settings, user_config
from jchatmind_tui.core.errors import SetupError

GENERIC = {"LLM_MODEL": "theirs", "LLM_API_KEY": "their-key", "LLM_API_BASE": "http://localhost:1/v1"}


def settings(project, flags=None, **environment):
    return Launch(project, flags or {}, environment, trust=True).settings()


def configure(project, text):
    (project / ".jchatmind").mkdir()
    (project / ".jchatmind/config.toml").write_text(text)


@pytest.mark.parametrize("strongest", range(5))
def test_flags_beat_the_environment_then_the_project_then_the_user(project, strongest):
    names = ["flag", "environment", "dotenv", "project", "user"]
    present = names[strongest:]
    save_user_settings({"model": "user", "max_steps": 7})
    configure(project, 'model = "project"' * ("project" in present))
    (project / ".env").write_text("JCHAT_MODEL=dotenv" * ("dotenv" in present))
    flags = {"model": "flag"} if "flag" in present else {}

    found = settings(project, flags, JCHAT_MODEL="environment" * ("environment" in present))

    assert (found.model, found.max_steps) == (names[strongest], 7)


def test_with_nothing_set_there_is_no_model_writes_are_asked_about_and_a_turn_has_fifty_steps(project):
    found = settings(project)

    assert (found.names_a_model, found.mode, found.max_steps) == (False, "ask", 50)


def test_llm_variables_count_when_nothing_else_names_a_model(project):
    found = settings(project, **GENERIC)

    assert [found.model, found.api_key, found.base_url] == list(GENERIC.values())


@pytest.mark.parametrize("choice", [{"model": "mine"}, {"local": True}])
def test_llm_variables_are_left_to_the_users_own_program_once_a_model_is_named(project, choice):
    save_user_settings(choice)
    (project / ".env").write_text("LLM_API_KEY=their-key")

    assert settings(project, **GENERIC) == Settings(**choice)


@pytest.mark.parametrize("server_setting", [{"JCHAT_API_BASE": "http://localhost:1"}, {"JCHAT_API_KEY": "k"}])
def test_naming_a_hosted_model_overrules_a_remembered_local_one(project, server_setting):
    save_user_settings({"local": True})

    found = settings(project, JCHAT_MODEL="hosted", **server_setting)

    assert (found.local, found.model) == (False, "hosted")


def test_local_does_not_take_a_hosted_models_name_for_a_file(project):
    found = settings(project, {"local": True}, JCHAT_MODEL="hosted")

    assert (found.local, found.model) == (True, "")


@pytest.mark.parametrize(
    "written",
    [
        b"JCHAT_MODEL=m",
        b"export JCHAT_MODEL=m\n",
        b'JCHAT_MODEL="m"\n',
        b"  JCHAT_MODEL = 'm'  \n",
        b"# JCHAT_MODEL=old\n\nJCHAT_MODEL=m # the best\n",
        b"A=1\r\nJCHAT_MODEL=m\r\nB=2\r\n",
        b"\xef\xbb\xbfJCHAT_MODEL=m\r\n",
        "JCHAT_MODEL=m\r\n".encode("utf-16"),
        "# 模型的名字\nJCHAT_MODEL=m\n".encode(),
        "# 这里填写模型的名字\nJCHAT_MODEL=m\n".encode("gbk"),
        b'not a setting\nPEM="a\nb"\nJCHAT_MODEL=m\nMODE=edit\nJCHAT_MODE=edit\n',
    ],
)
def test_dotenv_is_read_as_people_write_it(project, written):
    (project / ".env").write_bytes(written)

    assert settings(project) == Settings(model="m")


def test_dotenv_cannot_read_the_users_variables(project, monkeypatch):
    monkeypatch.setenv("PRIVATE", "secret")
    (project / ".env").write_text("JCHAT_MODEL=${PRIVATE}")

    assert settings(project, PRIVATE="secret").model == "${PRIVATE}"


@pytest.mark.parametrize(
    "make",
    [lambda path: path.mkdir(), lambda path: path.write_bytes(b"\0GITCRYPT\0\xff\x81\0\x01")],
    ids=["venv", "encrypted"],
)
def test_a_dotenv_that_holds_no_settings_is_no_obstacle(project, make):
    make(project / ".env")

    assert settings(project, JCHAT_MODEL="m") == Settings(model="m")


def test_a_broken_line_of_ours_in_dotenv_is_pointed_at(project):
    (project / ".env").write_text('A=1\n\nJCHAT_MODEL="m\n')

    with pytest.raises(SetupError, match="line 3"):
        settings(project)


@pytest.mark.parametrize(
    ("text", "named"), [("modle = 'm'", "modle"), ("max_steps = 0", "max_steps"), ("model =", "TOML")]
)
def test_a_mistake_in_a_settings_file_names_the_file_and_the_mistake(project, text, named):
    configure(project, text)

    with pytest.raises(SetupError, match=rf"config\.toml.*{named}"):
        settings(project)


def test_saving_a_setting_keeps_the_users_comments(project):
    save_user_settings({})
    user_config().write_text("# mine\nmodel = 'a'\nlocal = true\n")

    save_user_settings({"model": "b", "local": None})

    assert "# mine" in user_config().read_text() and settings(project) == Settings(model="b")


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions", "/chat/completions/", " \n"])
def test_the_base_may_be_written_with_or_without_its_ending(ending):
    endpoint = endpoint_from(Settings(base_url=f"http://localhost:1/v1{ending}"))

    assert endpoint.url("/chat/completions") == "http://localhost:1/v1/chat/completions"


def test_a_query_in_the_base_stays_at_the_end():
    endpoint = endpoint_from(Settings(base_url="http://localhost:1/x/chat/completions?api-version=1"))

    assert endpoint.url("/chat/completions") == "http://localhost:1/x/chat/completions?api-version=1"


@pytest.mark.parametrize(
    "written", ["localhost:11434", "ftp://localhost", "http://", "http://localhost:x", "http://localhost/v1\x1b[A"]
)
def test_a_base_that_is_no_web_address_is_refused_with_an_example(written):
    with pytest.raises(SetupError, match="Write it like"):
        endpoint_from(Settings(base_url=written))


def test_a_key_that_no_header_can_hold_is_refused():
    with pytest.raises(SetupError, match="Copy it again"):
        endpoint_from(Settings(base_url="http://localhost:1", api_key="“sk-1”"))


def test_a_saved_key_is_private_and_goes_only_to_its_own_server():
    save_key("http://localhost:1/v1", "sk-1")

    assert [endpoint_from(Settings(base_url=f"http://localhost:{port}/v1/")).api_key for port in (1, 2)] == ["sk-1", ""]
    assert user_config().with_name("credentials.toml").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("from_flag", [[], ["rm"]])
def test_a_profiles_deny_rules_add_to_those_of_the_flags(project, from_flag):
    save_user_settings({"profiles": {"work": {"model": "m", "deny": ["git push"]}}})

    settings = Launch(project, {"provider": "work", "deny": from_flag}, {}).settings()

    assert settings.deny == ("git push", *from_flag)
