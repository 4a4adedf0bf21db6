"""How language servers are found, confined and survived, shown with a fake one."""

import asyncio

import psutil
import pytest

from jchatmind_tui.config.settings import LanguageServerSetting
from jchatmind_tui.core.events import CallFinished, ProposalChecked
from jchatmind_tui.core.proposals import Answer
from jchatmind_tui.diagnostics.pool import MAX_BYTES, MAX_CRASHES, MAX_FILES
from tests.support.actions import editing, moving, together, writing
from tests.support.assistant import until
from tests.support.language_servers import for_text_files, install_fake
from tests.support.script import says, step


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr("jchatmind_tui.agent.calls.checks.WAIT_SECONDS", 30)


@pytest.fixture
def notes(put):
    return put("notes.txt", "BAD old\none\n")


def states(assistant):
    return [event.findings.servers for event in assistant.events(ProposalChecked)]


def fakes_in(project):
    return [one for one in psutil.process_iter(["cmdline"]) if f"{project}/node_modules" in str(one.info["cmdline"])]


@pytest.mark.parametrize("manner", ["pulls", "pushes"])
async def test_the_model_gets_the_new_error_but_no_old_one_and_no_warning(start, project, notes, any_sandbox, manner):
    install_fake(project, manner)

    [result] = await together(start(**for_text_files()), editing("notes.txt", "one", "ODD\nBAD new"))

    assert result.output.endswith("[This change causes 1 new error:\nnotes.txt:3: BAD new is wrong (fake)]")


async def test_the_model_gets_ten_errors_at_most_and_only_once_a_step(start, project, sandboxed):
    install_fake(project)
    text = "".join(f"BAD {letter}\n" for letter in "abcdefg")

    results = await together(start(**for_text_files()), writing("a.txt", text), writing("b.txt", text))

    assert [result.output.count("is wrong") for result in results] == [0, 10]
    assert results[1].output.endswith("And 4 more.]")


@pytest.mark.parametrize("mode", ["preview", "auto"])
async def test_what_a_command_changed_is_checked_too(start, project, notes, layered, mode):
    install_fake(project)

    result = await start(mode=mode, **for_text_files()).use("execute_command", command="echo BAD new >> notes.txt")

    assert "notes.txt:3: BAD new is wrong" in result.output


@pytest.mark.parametrize(
    ("name", "content"),
    [("中文 名.txt", b"one\n"), ("a.txt", b"\xef\xbb\xbfone\r\n"), ("a.txt", "one\n".encode("utf-16"))],
)
async def test_a_file_as_people_save_it_gives_the_same_error(start, project, put, sandboxed, name, content):
    install_fake(project, "pushes")
    put(name, content)

    [result] = await together(start(**for_text_files()), editing(name, "one", "one\nBAD 新"))

    assert f"{name}:2: BAD 新 is wrong" in result.output


async def test_a_server_starts_on_first_need_serves_later_edits_and_ends_with_the_app(start, project, notes, sandboxed):
    install_fake(project)
    assistant = start(**for_text_files())
    await together(assistant, writing("other.md"))
    assert not fakes_in(project)

    await together(assistant, editing("notes.txt", "one", "two"))
    first = fakes_in(project)
    await together(assistant, editing("notes.txt", "two", "three"))
    assert fakes_in(project) == first != []

    assistant.runtime.language_servers.close()
    await until(lambda: not fakes_in(project))


async def test_a_server_cannot_write_in_the_project(start, project, notes, any_sandbox):
    install_fake(project, "writes")

    [result] = await together(start(**for_text_files()), writing("a.txt", "BAD\n"))

    assert "Read-only file system" in result.output
    assert not (project / "planted").exists()


async def test_a_server_hears_of_changes_on_the_disk_and_restarts_after_an_install(
    start, project, put, notes, sandboxed
):
    install_fake(project, "watches")
    assistant = start(**for_text_files())
    await together(assistant, writing("a.txt", "fine\n"))
    notes.unlink()
    put("saved.txt")

    [result] = await together(assistant, writing("b.txt", "BAD\n"))
    assert "notes.txt:3" in result.output and "saved.txt:1" in result.output

    put("node_modules/.package-lock.json", "{}")
    [result] = await together(assistant, writing("c.txt", "BAD\n"))
    assert "BAD after nothing" in result.output


@pytest.mark.parametrize(("manner", "tries"), [("crashes", MAX_CRASHES), ("refuses", 1), ("babbles", 1)])
async def test_a_broken_server_stops_no_write_and_is_given_up(start, project, sandboxed, manner, tries):
    install_fake(project, manner)
    assistant = start(**for_text_files())

    for number in range(tries + 1):
        [result] = await together(assistant, writing(f"{number}.txt", "BAD\n"))
        assert result.outcome == "ok"

    assert states(assistant) == [{"fake": "failed"}] * tries


async def test_a_server_that_does_not_start_gives_way_to_the_next_for_its_job(start, project, sandboxed):
    install_fake(project, "refuses", "tsc")
    install_fake(project, "pulls", "typescript-language-server")
    assistant = start()

    [result] = await together(assistant, writing("a.ts", "BAD\n"))

    assert "BAD is wrong (typescript-language-server)" in result.output
    assert states(assistant) == [{"typescript-language-server": "answered"}]


async def test_the_server_of_a_package_in_a_subfolder_is_found(start, project, sandboxed):
    install_fake(project, place="web/node_modules/.bin")

    [result] = await together(start(**for_text_files()), writing("web/src/a.txt", "BAD\n"))

    assert "web/src/a.txt:1" in result.output


async def test_a_server_that_hangs_holds_up_neither_the_question_nor_the_write(start, server, project, sandboxed):
    install_fake(project, "hangs")
    assistant = start(**for_text_files())
    server.will(step(writing("a.txt", "BAD\n")))

    turn = asyncio.create_task(assistant.turn())
    await until((project / "a.txt").exists)
    await until(lambda: fakes_in(project))
    turn.cancel()
    await asyncio.wait([turn])

    assert assistant.events(CallFinished)[-1].outcome == "ok"
    assert states(assistant) == [{"fake": "waiting"}]


async def test_the_result_goes_to_the_model_once_a_slow_server_has_had_its_time(start, project, sandboxed, monkeypatch):
    monkeypatch.setattr("jchatmind_tui.agent.calls.checks.WAIT_SECONDS", 0.2)
    install_fake(project, "hangs")

    [result] = await together(start(**for_text_files()), writing("a.txt", "BAD\n"))

    assert result.outcome == "ok"


async def test_a_server_that_is_turned_off_is_not_started(start, project, sandboxed):
    install_fake(project, name="gopls")
    assistant = start(language_servers={"gopls": LanguageServerSetting(disabled=True)})

    await together(assistant, writing("a.go", "BAD\n"))

    assert states(assistant) == []


async def test_with_no_sandbox_the_projects_own_server_needs_trust_until_it_changes(start, project, no_sandbox):
    program = install_fake(project)
    assistant = start(**for_text_files())
    servers = assistant.runtime.language_servers
    await together(assistant, writing("a.txt", "BAD\n"))
    assert not fakes_in(project)

    installed, *_ = servers.installed()
    servers.trust_question(installed).grant()
    await together(assistant, writing("b.txt", "BAD\n"))
    servers.restart(installed)
    program.write_text(program.read_text() + "# changed\n")
    await together(assistant, writing("c.txt", "BAD\n"))

    assert states(assistant) == [{"fake": "untrusted"}, {"fake": "answered"}, {"fake": "untrusted"}]


@pytest.mark.parametrize(
    ("name", "file", "state"), [("gopls", "a.go", "answered"), ("rust-analyzer", "a.rs", "untrusted")]
)
async def test_with_no_sandbox_a_server_on_path_needs_trust_only_if_it_runs_the_projects_code(
    start, home, no_sandbox, monkeypatch, name, file, state
):
    monkeypatch.setenv("PATH", str(install_fake(home, name=name, place="bin").parent), prepend=":")
    assistant = start()

    await together(assistant, writing(file, "BAD\n"))

    assert states(assistant) == [{name: state}]


async def test_a_proposal_that_is_sent_back_carries_its_errors(start, server, project, sandboxed):
    install_fake(project)

    async def send_back(question):
        await until(lambda: question.checks.findings.errors)
        return Answer("rejected", is_sent_back=True)

    server.will(step(writing("a.txt", "BAD\n")), says("Sorry."))
    await start(send_back, **for_text_files()).turn()

    assert "a.txt:1: BAD is wrong" in server.requests[-1].last
    assert not (project / "a.txt").exists()


async def test_a_server_in_one_folder_does_not_answer_for_another_that_has_failed(start, project, sandboxed):
    install_fake(project, place="one/node_modules/.bin")
    install_fake(project, "crashes", place="two/node_modules/.bin")
    assistant = start(**for_text_files())

    await together(assistant, writing("one/a.txt"), writing("two/a.txt", "BAD\n"))

    assert states(assistant) == [{"fake": "failed"}]


@pytest.mark.parametrize(("sizes", "left_out"), [([1, MAX_BYTES + 1], 1), ([1] * (MAX_FILES + 1), MAX_FILES + 1)])
async def test_files_over_the_limits_are_counted_as_not_checked(start, project, sandboxed, sizes, left_out):
    install_fake(project)
    assistant = start(**for_text_files())

    await together(assistant, *(writing(f"{number}.txt", "a" * size) for number, size in enumerate(sizes)))

    assert assistant.events(ProposalChecked)[0].findings.files_left_out == left_out


async def test_a_file_that_moves_here_from_another_language_is_checked(start, project, put, sandboxed):
    install_fake(project)
    put("a.js", "one\ntwo\n")

    results = await together(start(**for_text_files()), moving("a.js", "a.txt"), editing("a.txt", "one", "BAD"))

    assert "a.txt:1: BAD is wrong" in results[-1].output
