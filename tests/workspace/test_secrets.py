import json

import pytest

from jchatmind_tui.core.proposals import deny_unattended
from jchatmind_tui.workspace.boundary import Boundary
from tests.support.actions import contents, deleting, editing, in_turn, moving, reading, together, writing
from tests.support.assistant import reject
from tests.support.script import call

MODES = ["ask", "edit", "plan"]
SECRET = "TOKEN=swordfish1\n"
KEY = f"-----BEGIN PRIVATE KEY-----\n{'swordfish1' * 6}\n-----END PRIVATE KEY-----\n"


def leaked(server):
    return any(b"swordfish" in request.raw for request in server.requests)


@pytest.mark.parametrize(
    "name", [".env", "api/.env.local", "prod.env", ".ENV", "id_rsa", "tls/site.key", ".netrc", ".aws/credentials"]
)
def test_these_names_are_secret(project, name):
    assert Boundary(project).is_secret(project / name)


@pytest.mark.parametrize("name", [".env.example", ".env.sample", "id_rsa.pub", "env.py", "secrets.py", "keys.md"])
def test_these_names_are_not_secret(project, name):
    assert not Boundary(project).is_secret(project / name)


@pytest.mark.parametrize(
    ("mode", "name", "content"),
    [
        *((mode, ".env", SECRET) for mode in MODES),
        ("edit", "deploy", KEY),
        ("edit", "account.json", json.dumps({"private_key": KEY})),
        ("edit", "values.yaml", "key: |\n  " + KEY.replace("\n", "\n  ")),
    ],
    ids=[*MODES, "bare key", "key in JSON", "key in YAML"],
)
async def test_no_tool_shows_a_secret_without_approval(start, server, project, put, mode, name, content):
    put(name, content)
    (project / "alias.txt").symlink_to(name)

    await together(
        start(reject(), mode=mode),
        reading(name),
        reading("alias.txt"),
        call("search", pattern="."),
        call("search", pattern=".", path="alias.txt"),
        editing(name, "TOKEN=sword fish2" if content == SECRET else "sword fish2" * 5),
    )

    assert not leaked(server)


async def test_a_secret_is_not_shown_by_moving_it_and_missing_an_edit_in_one_step(start, server, put):
    put(".env", SECRET)

    await together(start(reject(), mode="edit"), moving(".env", "notes.txt"), editing("notes.txt", "TOKEN=?"))

    assert not leaked(server)


async def test_the_file_behind_a_linked_env_is_secret_too(start, server, project, put):
    put("settings/local", SECRET)
    (project / ".env").symlink_to("settings/local")

    await together(start(deny_unattended), reading("settings/local"), call("search", pattern="TOKEN"))

    assert not leaked(server)


async def test_an_approved_secret_is_shown(start, put):
    put(".env", SECRET)
    assistant = start(mode="edit")

    assert "swordfish" in (await in_turn(assistant, reading(".env"))).output
    assert len(assistant.questions) == 1


async def test_a_secret_that_was_read_takes_two_edits_in_one_step(start, put):
    file, assistant = put(".env", "A=1\nB=3\n"), start()
    await in_turn(assistant, reading(".env"))

    await together(assistant, editing(".env", "A=1", "A=2"), editing(".env", "B=3", "B=4"))

    assert file.read_text() == "A=2\nB=4\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [(".env.example", "TOKEN=1\n"), ("pem.py", 'HEADER = "-----BEGIN PRIVATE KEY-----"\nTOKEN = 1\n')],
)
async def test_what_only_resembles_a_secret_is_read_and_edited_unasked(start, put, name, content):
    put(name, content)

    results = await together(start(deny_unattended, mode="edit"), reading(name), editing(name))

    assert [result.outcome for result in results] == ["ok", "ok"]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", [".env", "site.pem", ".jchatmind/config.toml", ".mcp.json"])
async def test_secrets_and_settings_are_never_written_unasked(start, project, put, mode, name):
    put("app.py")
    assistant = start(deny_unattended, mode=mode)
    await in_turn(assistant, writing(name), moving("app.py", name))
    assert set(contents(project)) == {"app.py"}

    file = put(name)
    await in_turn(assistant, editing(name), deleting(name), moving(name, "other.txt"))
    assert file.read_text() == "x = 1\n"


async def test_settings_are_guarded_behind_a_link_and_the_question_says_why(start, project, put):
    file, assistant = put("conf/config.toml"), start(reject(), mode="edit")
    (project / ".jchatmind").symlink_to("conf")

    await in_turn(assistant, editing("conf/config.toml"))

    assert file.read_text() == "x = 1\n" and "own settings" in assistant.questions[0].warning


async def test_the_users_own_settings_are_guarded_in_an_added_folder(start, home):
    result = await in_turn(
        start(deny_unattended, mode="edit", add_dirs=(str(home),)), writing(home / "config/jchatmind/config.toml")
    )

    assert result.outcome == "denied"


@pytest.mark.parametrize(("mode", "questions", "written"), [("ask", 1, True), ("edit", 0, True), ("plan", 0, False)])
async def test_an_ordinary_write_follows_the_mode(start, project, mode, questions, written):
    assistant = start(mode=mode)

    await in_turn(assistant, writing("app.py"))

    assert (len(assistant.questions), (project / "app.py").exists()) == (questions, written)
