import json
import os

import pytest

from jchatmind_tui.config.launch import Launch
from jchatmind_tui.config.setup_items import rule_sources, setup_items
from jchatmind_tui.core.setup import NEEDS_TRUST
from jchatmind_tui.workspace.denied_paths import DeniedPaths, allows_writing
from tests.support.claude import hooks_of, write_settings

RULES = {"allow": ["Bash(make *)"], "ask": ["Bash(git push *)"], "deny": ["Read(./private/**)"]}


@pytest.fixture
def launch(project):
    return Launch(project, {}, os.environ)


def trust(launch):
    for question in launch.trust_questions():
        question.grant()


def ignored(launch):
    return {item.name: item for item in setup_items(launch) if item.problem}


def test_deny_and_ask_hold_at_once_and_the_rest_needs_trust(launch, project):
    write_settings(project, permissions=RULES, hooks=hooks_of("Stop", "make lint"))

    before = launch.settings()
    assert (before.deny, before.ask) == (("Read(./private/**)",), ("Bash(git push *)",))
    assert (before.allow, before.hooks) == ((), ())
    assert {name: item.problem for name, item in ignored(launch).items()} == dict.fromkeys(
        ["allow Bash(make *)", "Stop"], NEEDS_TRUST
    )
    assert launch.claude_question().effects == (
        "Run this outside the sandbox, at Stop: make lint",
        "Allow without asking you: Bash(make *)",
    )

    trust(launch)

    assert launch.settings().allow == ("Bash(make *)",)
    assert [hook.command for hook in launch.settings().hooks] == ["make lint"]
    assert not ignored(launch)


def test_our_own_deny_and_ask_rules_hold_without_trust_too(launch, put):
    put(".jchatmind/config.toml", 'deny = ["read:private"]\nask = ["git push *"]\nmode = "auto"\n')

    settings = launch.settings()

    assert (settings.deny, settings.ask) == (("read:private",), ("git push *",))
    assert settings.mode != "auto"


def test_restrictions_alone_and_the_users_own_file_need_no_question(launch, project, home):
    write_settings(project, permissions={"deny": RULES["deny"]})
    write_settings(home, permissions={"allow": RULES["allow"]}, hooks=hooks_of("Stop", "true"))

    assert not launch.trust_questions()
    assert len(launch.settings().hooks) == 1
    assert rule_sources(launch) == {
        ("deny", "Read(./private/**)"): ".claude/settings.json",
        ("allow", "Bash(make *)"): "~/.claude/settings.json",
    }


@pytest.mark.parametrize(
    ("change", "asks"), [("allow", True), ("hook", True), ("lint.sh", True), ("helper.py", True), ("deny", False)]
)
def test_a_change_to_what_was_trusted_asks_again(launch, project, put, change, asks):
    put(".claude/hooks/lint.sh", "make lint\n")
    hooks = hooks_of("Stop", '"$CLAUDE_PROJECT_DIR"/.claude/hooks/lint.sh')
    write_settings(project, permissions=RULES, hooks=hooks)
    trust(launch)

    if "." in change:
        put(f".claude/hooks/{change}", "make publish\n")
    elif change == "hook":
        write_settings(project, "settings.local.json", hooks=hooks_of("Stop", "make publish"))
    else:
        write_settings(project, permissions=RULES | {change: ["Bash(rm *)"]}, hooks=hooks)

    assert bool(launch.trust_questions()) == asks
    assert bool(launch.settings().hooks) != asks


def test_a_project_that_is_not_trusted_cannot_turn_off_the_users_hooks(launch, project, home):
    write_settings(home, hooks=hooks_of("PreToolUse", "guard"))
    write_settings(project, disableAllHooks=True)

    assert launch.settings().hooks
    trust(launch)
    assert not launch.settings().hooks
    assert "disableAllHooks" in ignored(launch)["PreToolUse"].problem


def test_an_organisations_rules_hold(launch, tmp_path, monkeypatch):
    managed = write_settings(tmp_path / "etc", permissions={"deny": ["WebFetch"]})
    monkeypatch.setattr("jchatmind_tui.config.claude.MANAGED_FILES", (managed,))

    assert launch.settings().deny == ("WebFetch",)


def test_rules_from_the_git_root_keep_their_meaning_in_a_folder_below(project):
    (project / ".git").mkdir()
    (project / "web").mkdir()
    write_settings(project, permissions={"deny": ["Read(./web/private/**)", "Read(*.pem)"]})

    assert Launch(project / "web", {}, os.environ).settings().deny == (
        f"Read(/{project}/web/private/**)",
        "Read(*.pem)",
        f"Read(/{project}/**/*.pem)",
    )


def test_a_name_in_a_rule_of_the_git_root_means_the_file_there(project):
    (project / ".git").mkdir()
    web = project / "web"
    web.mkdir()
    write_settings(project, permissions={"deny": ["Read(./notes.txt)"], "allow": ["Edit(./README.md)"]})

    settings = Launch(web, {}, os.environ, trust=True).settings()

    assert DeniedPaths(web, settings.deny).against_reading(project / "notes.txt")
    assert not allows_writing(web, settings.allow).against_writing(web / "README.md")


def test_only_an_organisation_turns_off_its_hooks(launch, home, tmp_path, monkeypatch):
    hooks = hooks_of("PreToolUse", "guard")
    monkeypatch.setattr("jchatmind_tui.config.claude.MANAGED_FILES", (write_settings(tmp_path / "etc", hooks=hooks),))
    write_settings(home, disableAllHooks=True)
    assert launch.settings().hooks

    write_settings(tmp_path / "etc", hooks=hooks, disableAllHooks=True)
    assert not launch.settings().hooks


def test_a_folder_or_a_dangling_link_in_place_of_a_file_is_named_at_each_start(launch, project):
    (project / ".claude/settings.local.json").mkdir(parents=True)
    (project / ".claude/settings.json").symlink_to("moved.json")

    assert set(ignored(launch)) == {"settings.json", "settings.local.json"}
    assert launch.warnings().count("It is not a file") == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_loads_however_it_was_saved(launch, put, encoding, newline):
    text = json.dumps({"permissions": {"deny": ["Read(机密/**)"]}}, indent=2, ensure_ascii=False)
    put(".claude/settings.json", text.replace("\n", newline).encode(encoding))

    assert launch.settings().deny == ("Read(机密/**)",)


def test_a_broken_file_is_named_with_its_line_at_each_start_and_stops_no_other(launch, project, put):
    put(".claude/settings.local.json", '{\n  "permissions": {\n    "deny": ["Bash(rm *)",]\n  }\n}')
    write_settings(project, permissions={"deny": ["WebFetch"]})

    assert launch.settings().deny == ("WebFetch",)
    assert ".claude/settings.local.json: It is not valid JSON, at line 3" in launch.warnings()


@pytest.mark.parametrize(
    ("settings", "name", "reason", "warns"),
    [
        ({"statusLine": {}}, "statusLine", "no such setting", False),
        ({"permissions": {"defaultMode": "plan"}}, "defaultMode", "Set `mode`", False),
        ({"permissions": []}, "permissions", "an object", True),
        ({"permissions": {"allow": ["WebSearch"]}}, "allow WebSearch", "no such tool", False),
        ({"permissions": {"deny": ["Bash(rm *"]}}, "deny Bash(rm *", "not written as", True),
        ({"permissions": {"deny": ["WebFetch(a.example)"]}}, "deny WebFetch(a.example)", "needs a host", True),
        ({"permissions": {"additionalDirectories": ["../gone"]}}, "../gone", "no such folder", False),
        ({"hooks": hooks_of("TeammateIdle", "true")}, "TeammateIdle", "no such event", False),
        ({"hooks": hooks_of("PreToolUse", "true", matcher="Bash(")}, "PreToolUse Bash(", "regular expression", True),
        ({"hooks": {"Stop": [{"hooks": [{"type": "prompt", "prompt": "Done?"}]}]}}, "Stop", "Only a hook", False),
        ({"hooks": {"Stop": [{"hooks": [{"command": ["make", "lint"]}]}]}}, "Stop", "Only a hook", False),
        ({"hooks": {"PreToolUse": [{"hooks": [{"command": "a", "if": "Bash("}]}]}}, "PreToolUse", "Its `if`", True),
        ({"disableAllHooks": "true"}, "disableAllHooks", "true or false", False),
    ],
)
def test_what_cannot_be_used_is_listed_with_its_line_and_reason(launch, project, settings, name, reason, warns):
    write_settings(project, **settings)

    [item] = ignored(launch).values()

    assert item.name == name
    assert reason in item.problem
    assert item.file.removeprefix(".claude/settings.json:").isdecimal()
    assert bool(launch.warnings()) == warns


def test_our_own_file_can_state_hooks_and_they_need_trust(launch, put):
    put(".jchatmind/config.toml", '[[hooks]]\nevent = "PostToolUse"\nmatcher = "Edit"\ncommand = "make format"\n')

    assert "at PostToolUse Edit: make format" in launch.trust_question().effects[0]
    assert not launch.settings().hooks
    trust(launch)
    assert launch.settings().hooks[0].command == "make format"
