"""Under the real bubblewrap."""

import os
import socket
import subprocess
import venv
from unittest.mock import Mock

import pytest

pytestmark = pytest.mark.usefixtures("any_sandbox")
PRIVATE_KEY = "-----BEGIN RSA PRIVATE KEY-----\nDUMMYSECRETDUMMYSECRETDUMMY\n-----END RSA PRIVATE KEY-----\n"


def put(path, text="DUMMYSECRET\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "target", ["../outside.txt", "../other/app.py", "~/.bashrc", "/jchatmind-probe", "link/app.py"]
)
async def test_a_write_outside_fails_and_the_model_is_told_why(run, project, home, target):
    sibling = put(project.parent / "other/app.py")
    (project / "link").symlink_to(sibling.parent)

    result = await run(f"echo changed > {target}")

    assert result.outcome == "failed" and "unconfined=true" in result.output
    assert sibling.read_text() == "DUMMYSECRET\n" and not os.path.exists(project.parent / "outside.txt")
    assert not (home / ".bashrc").exists() and not os.path.exists("/jchatmind-probe")


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize(
    "command",
    [
        "mkdir -p .git/hooks && echo x > .git/hooks/pre-commit",
        "mv .git old",
        "mkdir -p .jchatmind && echo x > .jchatmind/config.toml",
        "echo x > .mcp.json",
        "echo x > vendor/lib/.git/HEAD",
    ],
)
async def test_git_and_the_products_settings_are_read_only_whether_or_not_they_exist(run, project, command, exists):
    for name in ["vendor/lib/.git/HEAD"] + [".git/HEAD", ".jchatmind/config.toml", ".mcp.json"] * exists:
        put(project / name, "")
    before = tree(project)

    assert (await run(command)).outcome == "failed"
    assert tree(project) == before


async def test_other_projects_the_home_folder_and_secret_files_cannot_be_read(run, project, home):
    put(project / ".gitignore", ".env\nlocal/\n")
    secrets = [project.parent / "other/app.py", home / ".ssh/id_rsa", home / ".cargo/credentials.toml", home / "diary"]
    secrets += [project / ".env", project / "local/deep/server.key", project / "real-settings"]
    (home / ".cargo/bin").mkdir(parents=True)
    for path in secrets:
        put(path)
    (project / ".env.local").symlink_to("real-settings")
    secrets += [
        put(project / "notes.txt", PRIVATE_KEY),
        put(project / ".git/config", "url = https://u:DUMMYSECRET@h/r"),
    ]
    put(project / ".env.example", "VISIBLE")

    result = await run(f"cat .env.example {' '.join(map(str, secrets))}")

    assert "VISIBLE" in result.output and "https://h/r" in result.output and "DUMMYSECRET" not in result.output


async def test_no_key_is_in_the_environment(run, monkeypatch):
    for name in ("JCHAT_API_KEY", "GITHUB_TOKEN", "OTHER_API_KEY"):
        monkeypatch.setenv(name, f"dummy-secret-of-{name}")
    monkeypatch.setenv("ORDINARY", "kept")

    confined = await run("(env; cat /proc/*/environ) | tr '\\0' '\\n' | grep -c dummy-secret; echo $ORDINARY")
    unconfined = await run("env | grep -c 'API_KEY=dummy-secret'", unconfined=True)

    assert confined.output.split()[:2] == ["0", "kept"] and unconfined.output.startswith("0")


@pytest.mark.parametrize(("settings", "outcome"), [({}, "failed"), ({"sandbox_network": True}, "ok")])
async def test_a_listener_on_loopback_is_reached_only_with_the_network_granted(run, settings, outcome):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = await run(f"exec 3<>/dev/tcp/127.0.0.1/{listener.getsockname()[1]}", settings)

    assert result.outcome == outcome


async def test_the_projects_pytest_runs_from_its_own_virtual_environment(run, project, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setenv("PATH", os.defpath)
    venv.create(project / ".venv", symlinks=True)
    packages = os.path.dirname(os.path.dirname(pytest.__file__))
    put(next(project.glob(".venv/lib/*/site-packages")) / "borrowed.pth", packages)
    put(project / "test_it.py", "import sys\ndef test_it(tmp_path):\n    assert sys.prefix.endswith('proj/.venv')\n")

    result = await run("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q", {"sandbox_read": (packages,)})

    assert result.outcome == "ok" and "1 passed" in result.output


async def test_a_toolchain_on_the_path_works_but_home_on_the_path_opens_nothing(run, home, monkeypatch):
    put(home / "tools/node/lib/data", "from the toolchain")
    put(home / "tools/node/bin/tool", '#!/bin/sh\ncat "$(dirname "$0")/../lib/data"').chmod(0o755)
    put(home / "diary")
    monkeypatch.setenv("PATH", f"{home}/tools/node/bin:{home}:{os.environ['PATH']}")

    result = await run("tool; cat ~/diary")

    assert "from the toolchain" in result.output and "DUMMYSECRET" not in result.output


async def test_a_project_cannot_talk_its_way_into_another_folder(run, project, home):
    put(home / "private/bin/python")
    put(project / ".venv/pyvenv.cfg", f"home = {home}/private/bin\n")

    assert "DUMMYSECRET" not in (await run(f"cat {home}/private/bin/python")).output


async def test_temporary_and_cache_folders_are_private_and_last_between_commands(start, home, tmp_path):
    assistant = start()
    name = f"/tmp/{tmp_path.name}-probe"

    await assistant.use("execute_command", command=f"echo one > {name}; echo two > ~/.cache/two")
    result = await assistant.use("execute_command", command=f"cat {name} ~/.cache/two")

    assert result.output.startswith("one\ntwo") and not os.path.exists(name) and not (home / ".cache/two").exists()


async def test_the_user_can_grant_more_paths(run, home):
    put(home / "data/in.txt", "granted")
    (home / "out").mkdir()

    grants = {"sandbox_read": ("~/data",), "sandbox_write": ("~/out",)}
    result = await run("cp ~/data/in.txt ~/out/ && ! touch ~/data/no", grants)

    assert result.outcome == "ok" and (home / "out/in.txt").read_text() == "granted"


async def test_git_reads_in_the_sandbox_and_commits_unconfined(run, project):
    subprocess.run(["git", "init", "-q", project], check=True)
    commit = "git -c user.name=t -c user.email=t@example.invalid commit --allow-empty -m first"

    assert (await run(commit)).outcome == "failed"
    assert (await run(commit, unconfined=True)).outcome == "ok"
    assert "first" in (await run("git status && git log")).output


async def test_a_key_in_an_ignored_file_looks_empty_and_the_model_is_told(run, project):
    put(project / ".gitignore", "keys/\n")
    put(project / "keys/deploy", PRIVATE_KEY)

    result = await run("cat keys/deploy")

    assert "DUMMYSECRET" not in result.output and "They are intact: keys/deploy" in result.output
    assert "intact" not in (await run("echo hello")).output


@pytest.mark.parametrize("ignored", ["", ".env"])
async def test_a_secret_file_that_a_command_creates_is_reported(run, project, ignored):
    put(project / ".gitignore", ignored)

    assert ".env (created; it may hold secrets)" in (await run("echo A=1 > .env")).output


async def test_git_works_in_a_linked_worktree_but_a_planted_pointer_opens_nothing(run, project):
    main = put(project.parent / "main/file").parent
    script = "git init -q; git -c user.name=n -c user.email=e@x commit -q --allow-empty -m first; git worktree add -q"
    subprocess.run(f"{script} {project}; git worktree add -q ../other", shell=True, cwd=main, check=True)

    result = await run(f"git status -s && git log --format=subject:%s; cat {main}/file; git branch new")
    assert "subject:first" in result.output and "DUMMYSECRET" not in result.output and result.outcome == "failed"

    put(project / ".git", f"gitdir: {main}/.git/worktrees/other\n")
    assert "subject:first" not in (await run("git log --format=subject:%s")).output


async def test_outside_the_sandbox_only_pythons_programs_come_from_the_projects_environment(run, project, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    put(project / ".venv/pyvenv.cfg", "")
    for name in ("pip", "git"):
        put(project / ".venv/bin" / name, "#!/bin/sh\necho from the project\n").chmod(0o755)

    assert "from the project" in (await run("pip --version", unconfined=True)).output
    assert "git version" in (await run("git --version # ; pip x", unconfined=True)).output


async def test_where_only_bubblewrap_itself_may_make_namespaces_commands_are_still_confined(
    start, monkeypatch, project
):
    monkeypatch.setattr("jchatmind_tui.workspace.shell.bubblewrap.Namespaces", Mock(side_effect=OSError(1, "refused")))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = f"touch made; exec 3<>/dev/tcp/127.0.0.1/{listener.getsockname()[1]}"

        result = await start().use("execute_command", command=command)

    assert result.outcome == "failed" and result.output.endswith("[It changed: made]")
