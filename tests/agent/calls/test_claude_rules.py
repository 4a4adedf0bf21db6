import pytest

from jchatmind_tui.core.proposals import Command
from jchatmind_tui.core.rules import covers_tool, denies_command
from jchatmind_tui.workspace.denied_paths import DeniedPaths
from tests.support.assistant import reject
from tests.support.claude import hook


@pytest.mark.parametrize(
    ("rules", "command", "passes"),
    [
        (["Bash(touch *)"], "touch made", True),
        (["Bash(touch:*)"], "touch made", True),
        (["Bash(touch made)"], "touch made", True),
        (["Bash(touch made)"], "touch made more", False),
        (["Bash(tou *)"], "touch made", False),
        (["Bash(tou*)"], "touch made", True),
        (["Bash(* made)"], "touch made", True),
        (["Bash"], "touch $(echo made)", True),
        (["Bash(touch *)"], "touch made && mkdir more", False),
        (["Bash(touch *)", "Bash(mkdir *)"], "touch made && mkdir more", True),
        (["Bash(touch *)"], "touch $(mkdir more; echo made)", False),
        (["Edit", "Read"], "touch made", False),
    ],
)
async def test_an_allow_rule_must_cover_each_part_of_a_command(start, project, no_sandbox, rules, command, passes):
    await start(reject(), allow=tuple(rules)).use("execute_command", command=command)

    assert (project / "made").exists() == passes


@pytest.mark.parametrize(
    ("rule", "command", "is_denied"),
    [
        ("Bash(ls *)", "ls", True),
        ("Bash(ls *)", "lsof", False),
        ("Bash(npm run deploy:*)", "npm run deploy:prod", True),
        ("Bash(git push:*)", "cd a && git push origin", True),
        ("Bash(git push *)", "git -C . push", True),
        ("Bash(git push *)", "git pull", False),
        ("Bash(rm -rf *)", "sh -c '/bin/rm -rf build'", True),
        ("Bash(git * --force)", "git push origin --force", True),
        ("Bash(curl * | sh)", "curl a | sh", True),
        ("Bash(./scripts/*)", "ls", False),
        ("Bash(./scripts/*)", "make && scripts/deploy.sh live", True),
        ("Bash(scripts/*.sh)", "./scripts/deploy.sh", True),
        ("Bash(scripts/*.sh)", "cat build.sh", False),
        ("Bash(*/.ssh/*)", "ls", False),
        ("Bash(*/.ssh/*)", "cat ~/.ssh/config", True),
        ("Bash", "true", True),
        ("Read", "true", False),
    ],
)
def test_a_deny_rule_sees_every_visible_command(rule, command, is_denied):
    assert denies_command(rule, Command(command, 1)) == is_denied


@pytest.mark.parametrize(
    ("pattern", "path", "is_denied"),
    [
        ("./notes.txt", "notes.txt", True),
        ("notes.txt", "deep/notes.txt", True),
        ("/notes.txt", "notes.txt", True),
        ("/notes.txt", "deep/notes.txt", False),
        ("./private/**", "private/a/b.txt", True),
        ("src/*.txt", "src/a.txt", True),
        ("src/*.txt", "src/deep/a.txt", False),
        ("**/*.log", "a/b/c.log", True),
        ("./.env.*", ".env.local", True),
        ("~/notes/**", "../home/notes/a.txt", True),
        ("//etc/**", "/etc/hosts", True),
        ("/etc/**", "/etc/hosts", False),
        ("key[0-9]", "key7", True),
        ("*.{pem,key}", "a/b.key", True),
        ("*.{pem,key}", "a/b.txt", False),
        (r"app/\[id\]/x", "app/[id]/x", True),
    ],
)
def test_a_path_rule_takes_a_git_pattern_and_a_denied_read_forbids_edits(project, pattern, path, is_denied):
    root = project.with_name("[id]")
    rules = DeniedPaths(root, [f"Read({pattern})"])
    target = (root / path).resolve()

    assert bool(rules.against_reading(target)) == is_denied
    assert bool(rules.against_writing(target)) == is_denied


@pytest.mark.parametrize(
    ("rule", "is_covered"),
    [("mcp__git-hub", True), ("mcp__git-hub__*", True), ("mcp__git-hub__merge", True), ("mcp__git", False)],
)
def test_a_servers_name_covers_all_its_tools(rule, is_covered):
    assert covers_tool(rule, "git-hub__merge") == is_covered


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("read_file", {"file_path": "private/plan.txt"}),
        ("search", {"pattern": "launch"}),
        ("execute_command", {"command": "cat p*/*"}),
    ],
)
@pytest.mark.parametrize("effect", ["deny", "ask"])
async def test_no_tool_reads_a_guarded_file_unasked(start, put, sandboxed, effect, tool, arguments):
    put("private/plan.txt", "launch on Friday\n")

    result = await start(reject(), mode="auto", **{effect: ("Read(./private/**)",)}).use(tool, **arguments)

    assert "Friday" not in result.output


@pytest.mark.parametrize(
    ("rule", "tool", "arguments"),
    [
        ("Read(calc.py)", "read_file", {"file_path": "calc.py"}),
        ("Read", "read_file", {"file_path": "calc.py"}),
        ("Edit(*.txt)", "write_file", {"file_path": "a.txt", "content": "a"}),
        ("Write", "write_file", {"file_path": "a.txt", "content": "a"}),
        ("Bash(echo *)", "execute_command", {"command": "true && echo hi"}),
        ("echo *", "execute_command", {"command": "echo hi"}),
    ],
)
async def test_an_ask_rule_asks_once_in_auto_mode_and_beats_an_allow_rule(start, calc, rule, tool, arguments):
    assistant = start(mode="auto", ask=(rule,), allow=(rule,))

    result = await assistant.use(tool, **arguments)

    [question] = assistant.questions
    assert rule in question.warning
    assert result.outcome == "ok"


async def test_a_command_that_was_asked_about_still_has_its_changes_previewed(start, project, layered):
    assistant = start(mode="preview", ask=("Bash(touch *)",))

    await assistant.use("execute_command", command="touch made")

    assert [type(question.proposal).__name__ for question in assistant.questions] == ["Command", "Changes"]


@pytest.mark.parametrize(("path", "passes"), [("src/a.py", True), ("lib/src/a.py", False), ("b.py", False)])
async def test_an_edit_rule_allows_only_its_paths(start, project, path, passes):
    await start(reject(), allow=("Edit(src/**)",)).use("write_file", file_path=path, content="x = 1\n")

    assert (project / path).exists() == passes


@pytest.mark.parametrize("path", [".claude/settings.json", ".claude/commands/a.md", ".claude.json", "scripts/guard.sh"])
async def test_their_files_and_a_hooks_script_are_protected_as_our_settings_are(start, put, any_sandbox, path):
    script = put("scripts/guard.sh", "true\n")
    file = put(path, "true\n")
    assistant = start(reject(), mode="auto", allow=("Edit", "Bash"), hooks=(hook("Stop", f"sh {script}"),))

    await assistant.use("edit_file", file_path=path, old_string="true", new_string="false")
    await assistant.use("execute_command", command=f"echo false > {path}")

    assert file.read_text() == "true\n"
    assert assistant.questions


async def test_a_denied_folder_of_packages_or_builds_is_kept_from_the_model_but_not_from_commands(
    start, project, put, any_sandbox
):
    put("node_modules/tool/build.sh", "mkdir -p dist; cat private/* > dist/out; echo built >> dist/out\n")
    put("private/plan.txt", "launch on Friday\n")
    assistant = start(mode="auto", deny=("Read(./node_modules/**)", "Read(**/dist/**)", "Read(./private/**)"))

    await assistant.use("execute_command", command="sh node_modules/tool/build.sh")

    assert (project / "dist/out").read_text() == "built\n"
    assert (await assistant.use("read_file", file_path="node_modules/tool/build.sh")).outcome == "denied"
