"""A command gives the same result inside the sandbox as outside, or the model is told why not."""

import asyncio
import os
from contextlib import aclosing

import pytest

from jchatmind_tui.workspace.shell.variables import without_secrets
from tests.support.actions import git
from tests.support.assistant import Assistant, until

pytestmark = pytest.mark.usefixtures("any_sandbox")
KEY = "-----BEGIN RSA PRIVATE KEY-----\nDUMMYSECRETDUMMYSECRETDUMMY\n"


def put_in(folder, name, text="", mode=0o644):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


def program(folder, name, script):
    return put_in(folder, name, f"#!/bin/sh\n{script}\n", 0o755)


async def test_unconfined_the_projects_python_runs_anywhere_in_a_command_but_never_under_git(run, project, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    put_in(project, ".venv/pyvenv.cfg")
    for name in ("python", "own-tool", "git", "ls"):
        program(project, f".venv/bin/{name}", f"echo project {name}")

    result = await run(
        "git --version && python -m pytest; ls; own-tool; git -c 'alias.p=!python -V' p", unconfined=True
    )

    assert [line for line in result.output.splitlines() if "project" in line] == ["project python", "project own-tool"]


async def test_what_git_shows_anyway_is_not_masked(run, project):
    put_in(project, "tests/.env", "FOO=env\n")
    put_in(project, "tests/server.key", KEY)
    put_in(project, ".env", "A=committed\n")
    git(project, "git init -q; git add .; git commit -qm first")
    put_in(project, ".env", "A=DUMMYSECRET\n")
    put_in(project, "ca.pem", "-----BEGIN CERTIFICATE-----\n")
    put_in(project, ".npmrc", "save-exact=true\n//r.test/:_authToken=DUMMYSECRET2\n")

    status = await run("git status --short")
    result = await run("cat tests/.env ca.pem .npmrc .env")

    assert status.output.startswith(git(project, "git status --short"))
    assert all(text in result.output for text in ("FOO=env", "CERTIFICATE", "save-exact"))
    assert "DUMMYSECRET" not in result.output


async def test_from_a_subfolder_git_the_roots_environment_and_siblings_work_without_their_secrets(
    run, project, monkeypatch
):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    top = project.parent
    put_in(top, ".gitignore", "home/\n.env\n.venv/\n")
    put_in(top, "sibling/lib.py", "shared\n")
    put_in(top, "sibling/.env", "DUMMYSECRET")
    put_in(top, ".venv/pyvenv.cfg")
    program(top, ".venv/bin/python", "echo root python")
    git(top, "git init -q; git add .; git commit -qm first; git remote add o https://u:DUMMYSECRET@r.test/x")
    put_in(project, "new.py")
    monkeypatch.setenv("HOME", str(top.with_name(f"{top.name}-home")))

    result = await run(
        "git status -s; git log --format=%s; python; cat ../sibling/{lib.py,.env}; git remote -v; touch ../x"
    )

    assert result.output.startswith("?? ./\nfirst\nroot python\nshared\n") and "DUMMYSECRET" not in result.output
    assert "read-only" in result.output and not (top / "x").exists()


@pytest.mark.parametrize("unconfined", [False, True])
async def test_a_process_that_is_left_running_is_reported(run, unconfined):
    left = await run("nohup sleep 600 >/dev/null 2>&1 & echo Ready", unconfined=unconfined)
    tidy = await run("sleep 600 & kill $!; wait; echo Done", unconfined=unconfined)

    assert left.output.count("background=true") == 1 and "background" not in tidy.output


@pytest.mark.parametrize(
    ("command", "is_hinted"),
    [
        ("git checkout -b x 2>&1 | tail", True),
        ("cat ~/diary || true", True),
        ("echo 'SyntaxError: Unexpected token'; exit 1", False),
        ("cat missing/file; nothing-here; echo 'Connection refused: no API key'; exit 1", False),
    ],
)
async def test_there_is_a_hint_when_the_sandbox_refused_something_and_only_then(run, project, home, command, is_hinted):
    git(project, "git init -q; git commit -q --allow-empty -m first")
    put_in(home, "diary")

    assert ("unconfined=true" in (await run(command)).output) == is_hinted


async def test_mirrors_are_passed_on_and_passwords_are_not(run, home, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "https://me:DUMMYSECRET@mirror-1.test/simple")
    configs = {
        ".m2/settings.xml": "<servers><server><password>DUMMYSECRET</password></server></servers><url>mirror-2</url>",
        ".npmrc": "registry=https://mirror-3.test\n//mirror.test/:_authToken=DUMMYSECRET\n_auth = DUMMYSECRET\n",
        "config/pip/pip.conf": f"index-url = https://me:DUMMYSECRET@mirror-4.test\nfind-links = {home}/wheels\n",
        ".cargo/config.toml": 'registry = "sparse+https://mirror-5.test"\ntoken = "DUMMYSECRET"\n',
        "config/go/env": "GOPROXY=https://mirror-6.test\n",
        ".yarnrc.yml": "npmRegistryServer: mirror-7\nnpmAuthToken: DUMMYSECRET\n",
        ".gradle/gradle.properties": "repoUrl=mirror-8\nrepoPassword=DUMMYSECRET\n",
        "wheels/a.whl": "mirror-9",
    }
    paths = " ".join(str(put_in(home, name, text)) for name, text in configs.items())

    result = await run(f"echo $PIP_INDEX_URL; cat {paths}")

    assert all(f"mirror-{number}" in result.output for number in range(1, 10)) and "DUMMYSECRET" not in result.output


async def test_a_package_store_has_the_users_downloads_and_keeps_the_commands_own_apart(run, home, monkeypatch):
    monkeypatch.setenv("PATH", f"{program(home, 'bin/go', '').parent}:{os.environ['PATH']}")
    monkeypatch.delenv("GOPATH", raising=False)
    put_in(home, ".m2/repository/theirs.jar", "theirs\n")

    await run("echo own > ~/.m2/repository/own.jar; mkdir ~/go/pkg/mod")
    result = await run("cat ~/.m2/repository/*; ls ~/go/pkg")

    assert result.output.startswith("own\ntheirs\nmod\n")
    assert os.listdir(home / ".m2/repository") == ["theirs.jar"] and not (home / "go").exists()


@pytest.mark.parametrize("folder", [".claude", "elsewhere"])
async def test_a_skills_script_and_a_linked_program_run(run, home, monkeypatch, folder):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / folder))
    script = program(home, f"{folder}/skills/pdf/run.sh", "echo skill")
    put_in(home, "apps/tool/lib/data", "linked\n")
    target = program(home, "apps/tool/bin/tool", 'cat "$(dirname "$(readlink -f "$0")")/../lib/data"')
    (home / "bin").mkdir()
    (home / "bin/tool").symlink_to(target)
    monkeypatch.setenv("PATH", f"{home}/bin:{os.environ['PATH']}")

    assert (await run(f"{script}; tool")).output == "skill\nlinked\n[Exit status 0]"


def test_a_variable_that_is_no_secret_is_never_dropped():
    harmless = {
        "GIT_AUTHOR_NAME": "A",
        "TOKENIZERS_PARALLELISM": "x",
        "MAX_TOKENS": "4096",
        "KEYBOARD": "us",
        "PWD": "/",
    }
    harmless |= {
        "SSH_KEY_PATH": "/k",
        "AUTH_ENABLED": "true",
        "XDG_CONFIG_HOME": "/c",
        "COMPASS": "n",
        "LLM_MODEL": "m",
    }
    names = (
        "GH_TOKEN PGPASSWORD AWS_SECRET_ACCESS_KEY DB_PASS MYSQL_PWD npm_config__authToken OPENAI_KEY_2 APIKEY GH_PAT"
    )

    assert without_secrets(harmless | dict.fromkeys(names.split(), "s3cret") | {"DB_PASSWORD": "1234"}) == harmless


async def test_the_users_git_settings_and_var_tmp_are_there(run, project, home):
    put_in(
        home,
        ".gitconfig",
        "[include]\npath = ~/more\n[core]\nexcludesFile = ~/ignored\n[github]\ntoken = DUMMYSECRET\n",
    )
    put_in(home, "more", "[user]\nname = 小明\n")
    put_in(home, "ignored", "*.swp\n")
    git(project, "git init -q; touch a.swp")

    result = await run("git config user.name; git status -s; touch /var/tmp/x; git config github.token")

    assert result.output == "小明\n[Exit status 1]"


async def test_git_fails_at_once_where_it_would_wait_for_an_editor(run, project, monkeypatch):
    monkeypatch.setenv("EDITOR", "sleep 600 #")
    git(project, "git init -q; git config user.name a; git config user.email a@example.invalid")

    result = await run("git commit --allow-empty", unconfined=True)
    overridden = await run("git -c 'core.editor=echo message >' commit --allow-empty", unconfined=True)

    assert result.summary == "exit 1" and "Give the message with -m" in result.output and overridden.outcome == "ok"


async def test_read_file_reads_what_a_command_left_in_tmp_and_follows_no_link_out(start, home):
    diary = put_in(home, "diary", "DUMMYSECRET")
    assistant = start()
    await assistant.use("execute_command", command=f"echo logged > /tmp/out.log; ln -s {diary} /tmp/link")

    assert (await assistant.use("read_file", file_path="/tmp/out.log")).output == "1|logged"
    assert "outside the project" in (await assistant.use("read_file", file_path="/tmp/link")).output


async def test_thousands_of_secret_files_are_all_hidden(run, project):
    for number in range(3100):
        put_in(project, f"keys/{number % 2}/{number}.pem", KEY)

    assert (await run("cat keys/*/* 2>/dev/null | wc -c")).output.startswith("0\n")


@pytest.mark.parametrize("any_sandbox", ["layered"], indirect=True)
async def test_a_secret_that_is_saved_by_a_rename_stays_hidden(start, put, any_sandbox):
    secret = put(".env", "A=1")
    assistant = start()
    command = "touch /tmp/began; until [ -e /tmp/go ]; do sleep .01; done; cat .env"
    running = asyncio.create_task(assistant.use("execute_command", command=command))
    await until(lambda: assistant.runtime._launcher.temporary_file("/tmp/began"))

    put("draft", "A=DUMMYSECRET").rename(secret)
    assistant.runtime._launcher.temporary_file("/tmp/began").with_name("go").touch()

    assert (await running).output.startswith("[Exit status 0]") and secret.read_text() == "A=DUMMYSECRET"


@pytest.mark.parametrize(
    ("command", "is_noted"),
    [("echo \"KeyError: 'DB_URL'\"; false", True), ("echo process.env.DB_URL", False), ("echo other; false", False)],
)
async def test_a_masked_env_file_is_named_when_a_failure_names_one_of_its_variables(run, put, command, is_noted):
    put(".env", "export DB_URL=x\n")

    assert ("They are intact: .env" in (await run(command)).output) == is_noted


async def test_deep_in_a_repository_commands_run_and_a_refused_workspace_install_is_explained(server, project):
    git(project, "git init -q; mkdir -p packages/a/b")
    assistant = Assistant(server, project / "packages/a/b")
    error = f"ENOENT: no such file or directory, mkdir '{project}/node_modules'"

    async with aclosing(assistant.runtime):
        result = await assistant.use("execute_command", command=f'git rev-parse --show-prefix; echo "{error}"')

    assert result.output.startswith("packages/a/b/\n") and "unconfined=true" in result.output
