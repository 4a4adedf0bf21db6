"""Rules on compound commands, the commands that only read, and deny rules."""

import pytest

from jchatmind_tui.agent.calls.policy import Policy
from jchatmind_tui.config.permissions import Permissions
from jchatmind_tui.core.events import Noticed
from jchatmind_tui.core.proposals import Command
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.denied_paths import DeniedPaths
from tests.support.actions import contents, deleting, editing, git, in_turn, moving, reading, writing
from tests.support.assistant import reject

KEY = "-----BEGIN RSA PRIVATE KEY-----\nDUMMYSECRETDUMMYSECRETDUMMY\n"


@pytest.fixture
def verdict(project, put, home):
    for name in ("tests/a.py", "src/a.py", ".env", "conf/id_rsa"):
        put(name)
    put("notes.txt", KEY)
    (project / "out").symlink_to(home)
    git(project, "git init -q; git add src")

    def verdict(text, allow=(), deny=(), mode="ask", **details):
        policy = Policy(Boundary(project, (), DeniedPaths(project, deny)), Permissions(project, allow, deny), mode)
        return policy.decide(Command(text, 1, **details)).verdict

    return verdict


@pytest.mark.parametrize(
    "text",
    [
        *("pytest -q | tail -5", "cd tests && pytest", "pytest 2>/dev/null", "pytest -q 2>&1 | grep FAIL | wc -l"),
        *(
            "make test",
            "make test-unit",
            "make test -j4",
            "pytest && make test || echo failed; pytest -x",
            "pytest # a",
        ),
        *("pytest \\\n  -q", "pytest\nmake test", "pytest -k \"$(cat <<'EOF'\na $b `c`\nEOF\n)\""),
    ],
)
def test_a_compound_command_is_covered_when_each_part_is(verdict, text):
    assert verdict(text, allow=("pytest *", "make test*")) == "allow"


@pytest.mark.parametrize(
    "text",
    [
        *("pytest | tee x", "pytest | sort -o x", "cd .. && pytest", "cd out && pytest", "cd && pytest", "tail a"),
        *("make install", "make", "pytest > /dev/null/../../x", "pytest >/dev/null; rm x", "pytest\\\nx", "pytest &"),
        *("pytest \n\\\nrm x", "pytest a\rrm", "pytest\n\\rm x", "(pytest; rm x)", "pytest ''#; rm x", "pytest {a,b}"),
        *("pytest \"$(cat <<'EOF'\nEOF\nrm x\nEOF\n)\"", 'pytest "$(cat <<EOF\n$(rm x)\nEOF\n)"', "rm build/x ../y"),
    ],
)
def test_one_part_that_is_not_covered_is_enough_to_ask(verdict, text):
    assert verdict(text, allow=("pytest *", "make test*", "rm build/*")) == "ask"


@pytest.mark.parametrize(
    "text",
    [
        *("ls -la", "git status", "git log --oneline -5", "git diff --stat", "cat src/*.py | wc -l", "git branch -a"),
        *("grep -rn x src", "find . -name '*.py'", "sed -n 1,20p src/a.py", "cd src && head -3 a.py", "pwd; echo hi"),
    ],
)
def test_with_no_sandbox_preview_passes_commands_that_only_read(verdict, text):
    nothing = {"unconfined": True, "isolation": "none"}

    assert verdict(text, mode="preview", **nothing) == "allow"
    assert verdict(text, mode="ask", **nothing) == verdict(text, mode="preview", unconfined=True) == "ask"


@pytest.mark.parametrize(
    "text",
    [
        *(
            "cat .env",
            "cat .e*",
            "cat notes.txt",
            "cat conf/*",
            "cat ../x",
            "cat ~/x",
            "ls /",
            "cat out/x",
            "cat */x ou?",
        ),
        *("cd conf && cat id_rsa", "grep -r x .", "grep -r x", "grep -rm 1 src", "grep -f.env a", "git show HEAD:.env"),
        *(
            "find . -delete",
            "find . -exec rm {} +",
            "rg --pre=sh x src",
            "git -c core.pager=x log",
            "git diff --outp=x",
        ),
        *("git branch new", "git checkout .", "sed -i s/a/b/ src/a.py", "sed -n 1p -i src/a.py", "sort -uo x src/a.py"),
        *(
            "uniq src/a.py x",
            "echo $HOME",
            "echo x > y",
            "./ls",
            "A=1 ls",
            "cd src && git status",
            "ls .*/",
            "python x",
        ),
    ],
)
def test_it_asks_about_any_that_writes_runs_leaves_the_project_or_shows_a_secret(verdict, text):
    assert verdict(text, mode="preview", unconfined=True, isolation="none") == "ask"


def test_a_planted_program_does_not_count_as_one_that_only_reads(verdict, put):
    put(".venv/bin/ls")

    assert verdict("ls", mode="preview") == "ask" and verdict("pwd", mode="preview") == "allow"


async def test_where_no_layer_works_that_is_said_once_and_commands_are_asked_about(no_layer, start, project):
    assistant = start(reject(), mode="preview")

    assert (await assistant.use("execute_command", command="ls")).outcome == "ok"
    assert (await assistant.use("execute_command", command="touch a")).outcome == "denied"
    assert len(assistant.questions) == 1 and not contents(project)
    assert [notice.arguments for notice in assistant.events(Noticed)] == [{"reason": "overlayfs is not allowed"}]


@pytest.mark.parametrize(
    "text",
    [
        *("git push", "git push -f origin", "ls && git push", "echo $(git push)", "/usr/bin/git push", "g'i't push"),
        *(
            "A=1 git push",
            "env A=1 git push",
            "bash -c 'cd x; git push'",
            "git -C . push",
            "if true; then git push; fi",
        ),
        *("timeout 5 git push &", "eval git push", "echo | xargs git push"),
        *("ls && git >/dev/null push", "find . -exec git push \\;"),
    ],
)
@pytest.mark.parametrize("mode", ["auto", "preview", "plan"])
def test_a_deny_rule_wins_wherever_the_command_can_be_seen(verdict, text, mode):
    assert verdict(text, allow=("*", text), deny=("git push *",), mode=mode, isolation="layer") == "refuse"


@pytest.mark.parametrize(
    "text", ["git pull", "echo git push", "git commit -m 'git push it'", "find . -name git -o -name push"]
)
def test_a_deny_rule_leaves_other_commands_alone(verdict, text):
    assert verdict(text, deny=("git push", "unconfined:*"), mode="auto") == "allow"


@pytest.mark.parametrize("text", ["cat src/a.py", "cat s*/a.py", "git show HEAD:src/a.py", "sort --output=src/b x"])
def test_an_unconfined_command_that_names_a_denied_path_is_refused(verdict, text):
    assert verdict(text, allow=("unconfined:*",), deny=("read:src/",), unconfined=True) == "refuse"


@pytest.mark.parametrize(
    "rule", ["data", "data/", "./data", "data/**", "data/*.txt", "*.txt", "**/rows.txt", "DATA", "{}/data"]
)
async def test_a_path_denied_for_reading_is_kept_from_every_tool(any_sandbox, start, put, project, rule):
    put("data/rows.txt", "customer DUMMYSECRET\n")
    put("open.md", "customer list\n")
    (project / "link").symlink_to("data/rows.txt")
    before = contents(project)
    assistant = start(mode="auto", deny=(f"read:{rule.format(project)}",), allow=("write:*",))

    for attempt in (reading("data/rows.txt"), reading("link"), moving("data/rows.txt", "x"), deleting("data/rows.txt")):
        assert "deny rule" in (await in_turn(assistant, attempt)).output
    for name, arguments in [
        ("search", {"pattern": "customer"}),
        ("retrieve", {"query": "customer"}),
        ("execute_command", {"command": "grep -r customer .; cat link; echo >> data/rows.txt; rm -rf data"}),
    ]:
        result = await assistant.use(name, **arguments)
        assert "customer list" in result.output and "DUMMYSECRET" not in result.output
    assert "rows.txt" not in (await assistant.use("list_dir", path=".")).output.replace("→ data/rows.txt", "")
    assert contents(project) == before


async def test_a_path_denied_for_writing_can_be_read_and_not_changed(any_sandbox, start, put, project):
    put("db/001.sql", "select 1\n")
    before = contents(project)
    assistant = start(mode="auto", deny=("write:db/", "write:prod.toml"), allow=("write:*",))

    for attempt in (editing("db/001.sql"), writing("db/002.sql"), deleting("db/001.sql"), writing("prod.toml")):
        assert (await in_turn(assistant, reading("db/001.sql"), attempt)).outcome == "denied"
    result = await assistant.use(
        "execute_command", command="cat db/*; touch prod.toml/x prod.toml db/x; mv db y; rm -r db"
    )

    assert result.output.startswith("select 1") and contents(project) == before


async def test_a_new_file_that_a_pattern_denies_does_not_land(layered, start, project):
    await start(mode="auto", deny=("write:*.sql",)).use("execute_command", command="touch a.sql a.txt")

    assert contents(project).keys() == {"a.txt"}


async def test_a_denied_tool_is_refused(start, put):
    put("a")

    assert (await start(deny=("tool:read_*",)).use("read_file", file_path="a")).outcome == "denied"


async def test_instructions_do_not_import_a_denied_file(start, server, put):
    put("AGENTS.md", "Be brief.\n@data/notes.md\n")
    put("data/notes.md", "DUMMYSECRET")

    await start(deny=("read:data/",)).use("list_dir", path=".")

    assert b"Be brief" in server.requests[0].raw and b"DUMMYSECRET" not in server.requests[0].raw


async def test_git_does_not_print_a_denied_file_as_deleted(any_sandbox, start, put, project):
    for name in ("notes.txt", "private/pay.csv"):
        put(name, "DUMMYSECRET\n")
    put("open.txt")
    git(project, "git init -q; git add .; git commit -qm first; echo more >> open.txt")
    assistant = start(deny=("read:notes.txt", "read:private/"))

    result = await assistant.use("execute_command", command="git status -s; git diff")

    assert result.output.startswith(" M open.txt\ndiff") and "DUMMYSECRET" not in result.output
