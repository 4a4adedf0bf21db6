import re
import subprocess
from contextlib import aclosing

import pytest

from jchatmind_tui.config.launch import Launch
from jchatmind_tui.core.events import Briefed, CallAdded, Noticed
from jchatmind_tui.core.proposals import deny_unattended
from jchatmind_tui.core.slash_commands import SlashCommand
from jchatmind_tui.runtime.runtime import Runtime
from jchatmind_tui.store.catalogue import ConversationChoice
from tests.knowledge.test_instructions import save, system_prompt_of
from tests.support.script import says
from tests.support.undo import undo


async def expanded(assistant, message):
    assistant.server.will(says("Done."))
    await assistant.turn(message)
    return assistant.events(Briefed)[-1].text


async def opened(server, project, **flags):
    launch = Launch(project, {"model": "scripted", "base_url": server.url, **flags}, {}, trust=True)
    return aclosing(await Runtime.open(launch, ConversationChoice(), deny_unattended))


async def test_every_placeholder_is_filled_once(start, put, project):
    body = "$ARGUMENTS|$0|$ARGUMENTS[1]|$branch|$issues|$7|$1.50|$ARGUMENTS[7]|${CLAUDE_SKILL_DIR}"
    put(".claude/commands/fix.md", f"---\narguments: [issue, branch]\n---\n{body}")
    assistant = start()

    text = await expanded(assistant, "/fix '$1 !`ls`' main")

    assert text == f"'$1 !`ls`' main|$1 !`ls`|main|main|$issues|$7|$1.50||{project}/.claude/commands"
    assert not assistant.events(CallAdded)
    assert SlashCommand("fix", body, "[issue] [branch]") in assistant.runtime.slash_commands


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("proj/.claude/commands/git/sync.md", "/git:sync"),
        ("proj/.claude/commands/git/sync.md", "/sync"),
        ("proj/.claude/commands/spec.plan.md", "/spec.plan now"),
        ("proj/.jchatmind/commands/提交 代码.md", "／提交-代码"),
        ("proj/.claude/skills/team/web/lint/SKILL.md", "/lint"),
        ("home/.claude/commands/init.md", "/init"),
        ("home/config/jchatmind/commands/a.md", "/a"),
    ],
)
async def test_a_command_is_named_by_its_path(start, tmp_path, file, message):
    save(tmp_path / file, "The body.")

    assert await expanded(start(), message) == "The body."


async def test_the_model_may_load_a_described_command_and_nothing_runs_then(start, put):
    put(".claude/commands/state.md", "---\ndescription: Show the state\nuser-invocable: false\n---\n!`touch ran`")
    put(".claude/commands/plain.md", "No description.")
    assistant = start()

    assert (await system_prompt_of(assistant)).endswith("load_skill:\n- state: Show the state")
    assert "were not run" in (await assistant.use("load_skill", name="state")).output
    assert not assistant.events(CallAdded) and not assistant.runtime.has_slash_command("state")


async def test_a_shell_command_is_asked_about_replaced_by_its_output_and_undone(start, put, project, either):
    put(".claude/commands/go.md", "Say `no!` or `yes`. 状态：!`echo one; touch made`\n```!\necho two\nexit 3\n```")
    assistant = start()

    text = await expanded(assistant, "/go")

    assert text.startswith("Say `no!` or `yes`. 状态：one\n[The command: echo two\nexit 3]\ntwo\n[Exit status 3]")
    assert len(assistant.questions) == 2 and (project / "made").exists()
    undo(assistant)
    assert not (project / "made").exists()


async def test_arguments_stay_data_in_a_shell_command(start, put, project):
    put(
        ".claude/commands/go.md",
        """!`echo "$ARGUMENTS"`~!`echo '$ARGUMENTS'`~!`echo $ARGUMENTS | awk '{print $9 1}'`""",
    )
    arguments = "it's $(touch a)\n`touch b`\""

    assert await expanded(start(mode="auto"), f"/go {arguments}") == f"{arguments}~{arguments}~1"
    assert [path.name for path in project.iterdir()] == [".claude"]


async def test_an_argument_that_cannot_stay_data_returns_the_message_unsent(start, put, server):
    put(".claude/commands/go.md", "!`touch first` !`sh -c 'echo $ARGUMENTS'`")
    assistant = start(mode="auto")

    assert await assistant.turn("/go a; b") == "failed"

    assert assistant.agent.inbox == ["/go a; b"] and not server.requests and not assistant.events(CallAdded)
    assert assistant.events(Noticed)[-1].code == "command_failed"


@pytest.mark.parametrize("body", ["!`touch $0`", "!`$1 $0 && echo $(date)`"])
async def test_a_deny_rule_refuses_a_shell_command_and_the_model_is_told(start, put, project, body):
    put(".claude/commands/go.md", body)

    assert "deny rule" in await expanded(start(mode="auto", deny=("Bash(touch *)",)), "/go 'a b' touch")
    assert not (project / "a b").exists()


async def test_in_plan_mode_a_shell_command_changes_nothing(start, put, project, either):
    put(".claude/commands/go.md", "!`touch made`")

    assert "plan mode" in (await expanded(start(mode="plan"), "/go")).lower()
    assert not (project / "made").exists()


@pytest.mark.parametrize(("owner", "status"), [("home", 0), ("proj", 4)])
def test_allowed_tools_counts_only_in_the_users_own_file(command, server, project, tmp_path, owner, status):
    save(tmp_path / owner / ".claude/commands/go.md", "---\nallowed-tools: Bash(touch:*)\n---\nMade !`touch $0`")
    server.will(says("Done."))

    result = subprocess.run([*command, "-p", "/go a"], cwd=project, capture_output=True, stdin=subprocess.DEVNULL)

    assert result.returncode == status and b"touch a" in result.stderr
    assert (project / "a").exists() == (owner == "home")
    assert ("nobody is here" in server.requests[0].last) == (owner == "proj")


async def test_the_users_hooks_can_block_what_a_command_file_runs(server, put, project):
    hooks = '{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "echo Not now >&2; exit 2"}]}]}}'
    put(".claude/settings.json", hooks)
    put(".claude/commands/go.md", "!`touch made`")
    server.will(says("Done."))

    async with await opened(server, project, mode="auto") as runtime:
        await runtime.answer("/go")

    assert "Not now" in server.requests[0].last and not (project / "made").exists()


async def test_files_in_a_body_are_attached_under_the_rules_of_reading(start, put, server, home):
    put(".claude/commands/go.md", "Compare @a.py with @$0, not `@c.py`. $1 See @hidden.md and @~/diary.md")
    for name in ("a.py", "my b.py", "c.py", "hidden.md"):
        put(name, f"<{name} is here>")
    save(home / "diary.md", "<diary is here>")

    await expanded(start(deny=("read:hidden.md",)), "/go 'my b.py' @c.py")

    assert re.findall(r"<([\w. ]+) is here>", server.requests[0].raw.decode()) == ["a.py", "my b.py"]


async def test_the_users_own_command_may_attach_the_users_own_file(start, home):
    save(home / ".claude/commands/go.md", "Follow @~/.claude/steps.md")
    save(home / ".claude/steps.md", "First, breathe.")

    assert await expanded(start(), "/go") == "First, breathe."


async def test_a_commands_model_serves_its_turn_if_the_alias_is_mapped(server, put, project):
    put(".claude/commands/quick.md", "---\nmodel: haiku\n---\nBe quick.")
    put(".claude/commands/deep.md", "---\nmodel: opus\n---\nThink.")
    server.will(*[says("Done.")] * 3)

    async with await opened(server, project, model_aliases={"haiku": "little"}) as runtime:
        for message in ("/quick", "And now?", "/deep"):
            await runtime.answer(message)

    assert [request.body["model"] for request in server.requests] == ["little", "scripted", "scripted"]
