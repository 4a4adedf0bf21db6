import pytest

from jchatmind_tui.config.files import update_toml
from jchatmind_tui.config.folders import data_folder
from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.settings import Settings

REDIRECT = "JCHAT_API_BASE=http://localhost:1/v1\nJCHAT_API_KEY=the-projects-key\n"


@pytest.fixture
def launch(project):
    return Launch(project, {}, {"JCHAT_MODEL": "m"})


@pytest.mark.parametrize("dotenv", ["", "DATABASE_URL=sqlite://", "LLM_API_BASE=http://localhost:1"])
def test_a_folder_with_no_settings_that_count_asks_nothing(launch, project, dotenv):
    (project / ".env").write_text(dotenv)

    assert launch.trust_question() is None


def test_the_question_shows_the_host_and_not_the_key(launch, project):
    (project / ".env").write_text(REDIRECT)

    question = launch.trust_question()

    assert question.files == (".env",)
    assert "http://localhost:1/v1" in str(question.effects) and "the-projects-key" not in str(question.effects)


def test_a_projects_settings_count_only_once_trusted(launch, project):
    (project / ".env").write_text(REDIRECT)
    (project / ".jchatmind").mkdir()
    (project / ".jchatmind/config.toml").write_text("mode = 'edit'\nadd_dirs = ['..']")
    assert launch.settings() == Settings(model="m")
    assert {"Write files without asking you", "Let the tools into .."} < set(launch.trust_question().effects)

    launch.trust_question().grant()

    assert launch.trust_question() is None
    assert (launch.settings().base_url, launch.settings().mode) == ("http://localhost:1/v1", "edit")


def test_llm_variables_in_dotenv_need_trust_too(project):
    (project / ".env").write_text("LLM_MODEL=m\nLLM_API_BASE=http://localhost:1")
    launch = Launch(project, {}, {"JCHAT_API_KEY": "mine"})

    assert launch.trust_question() and launch.settings() == Settings(api_key="mine")


@pytest.mark.parametrize(
    ("changed", "asked"), [(REDIRECT.replace(":1/", ":2/"), True), (f"# a note\nDEBUG=1\n{REDIRECT}", False)]
)
def test_the_question_comes_again_when_what_the_settings_do_changes(launch, project, changed, asked):
    (project / ".env").write_text(REDIRECT)
    launch.trust_question().grant()

    (project / ".env").write_text(changed)

    assert bool(launch.trust_question()) == asked
    assert bool(launch.settings().base_url) != asked


def test_trust_in_one_folder_does_not_reach_another(launch, project):
    (project / "clone").mkdir()
    for folder in (project, project / "clone"):
        (folder / ".env").write_text(REDIRECT)

    launch.trust_question().grant()

    assert Launch(project / "clone", {}, launch.environment).trust_question()


def test_the_trust_flag_holds_for_one_run(launch, project):
    (project / ".env").write_text(REDIRECT)

    assert Launch(project, {}, launch.environment, trust=True).settings().base_url
    assert launch.trust_question()


def test_the_question_says_that_a_check_runs_unasked_and_a_released_grant_still_holds(launch, project):
    (project / ".jchatmind").mkdir()
    (project / ".jchatmind/config.toml").write_text('check_command = "pytest -q"')
    assert "unasked" in launch.trust_question().effects[0]

    # As commit f2ea3e0 stored it.
    fingerprint = "ce470c8bd0f472ca9b365bc8894050ff0a13b5dd4d1552f5dc08e6d55ccaef20"
    update_toml(data_folder() / "trusted.toml", {str(project): fingerprint})

    assert launch.trust_question() is None
    assert launch.settings().check_command == "pytest -q"
