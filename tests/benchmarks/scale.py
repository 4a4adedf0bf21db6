"""`python -m tests.benchmarks.scale [SUBJECT...]`: the app at the usual size and at ten times that.

Each figure is the time until the screen has been drawn, and the longest that the event loop was held up meanwhile.
"""

import asyncio
import contextlib
import os
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import psutil
from textual import events
from textual.geometry import Size

from jchatmind_tui.core import events as log_events
from jchatmind_tui.core.messages import AssistantMessage, ToolCall, Usage
from jchatmind_tui.store.catalogue import ConversationChoice, choose, open_database
from jchatmind_tui.store.conversation import Conversation
from jchatmind_tui.tui.base import tune_the_interpreter
from tests.benchmarks.race.answers import answer
from tests.support.assistant import Assistant, until
from tests.support.screen import running
from tests.support.script import calls, pieces, says
from tests.support.script import events as stream_of
from tests.support.server import ScriptedServer

ROUNDS = 3


class Trial:
    def __init__(self, project, server):
        self.project, self.server, self.figures = project, server, {}

    @contextlib.asynccontextmanager
    async def app(self, **flags):
        flags |= {"model": "scripted", "base_url": self.server.url}
        async with running(self.project, flags, (160, 48)) as user:
            self.user = user
            await until(lambda: user.app.session.runtime)
            await asyncio.sleep(1)
            yield user.app

    async def time(self, title, *moves, until=lambda: True):
        """A move is a key, an event or a coroutine."""
        app, stall = self.user.app, 0
        began = last = time.perf_counter()
        work = [asyncio.create_task(move) for move in moves if asyncio.iscoroutine(move)]
        for move in (move for move in moves if not asyncio.iscoroutine(move)):
            app.post_message(events.Key(move, move if len(move) == 1 else None) if isinstance(move, str) else move)
        drawn, is_asked = asyncio.Event(), False
        while not drawn.is_set():
            await asyncio.sleep(0.001)
            stall, last = max(stall, time.perf_counter() - last), time.perf_counter()
            if not is_asked and all(task.done() for task in work) and not app.message_queue_size and until():
                is_asked = app.screen.call_after_refresh(drawn.set)
            assert last - began < 30, title
        self.figures[title] = (last - began) * 1000, stall * 1000
        await asyncio.sleep(0.2)

    def has_page(self):
        return any(view.places for view in self.user.app.screen.query("Page"))

    def shows(self, text):
        return any(text in strip.text for strip, _ in self.user.main.conversation._rows)

    def has_undone(self, count):
        event = self.user.app.runtime.log.entries[-1].event
        return isinstance(event, log_events.FilesChanged) and len(event.files) == count

    def conversation(self, turns, calls_per_turn):
        with contextlib.closing(open_database()) as database:
            log = Conversation(database, choose(database, self.project, ConversationChoice()))
            for turn in range(turns):
                reads = tuple(ToolCall("read_file", f'{{"file_path": "{n}.py"}}') for n in range(calls_per_turn))
                reply = log_events.ReplyReceived(AssistantMessage(answer("turn", turn), calls=reads), usage=Usage(9, 9))
                opening = [log_events.TurnStarted("ask"), log_events.UserSpoke(f"Question {turn}")]
                results = [log_events.CallFinished(read.id, "ok", "x = 1\n" * 50, "50 lines") for read in reads]
                for event in (*opening, log_events.RequestSent("m"), reply, *results, log_events.TurnEnded("answered")):
                    log.record(event)
            log.close()
        return ConversationChoice(id=log.id)


def code(lines, changed_every=0):
    return "".join(
        f"value_{n} = scale({n}, {2 if changed_every and n % changed_every == 0 else 1})\n" for n in range(lines)
    )


async def messages(trial, count):
    choice = trial.conversation(count // 2, 0)
    async with trial.app() as app:
        pane = app.main.conversation
        await trial.time("resume", app.open_conversation(choice), until=lambda: pane.places[-1].block > 100)
        await trial.time("scroll a page", "pageup", until=lambda: pane.top)
        app._driver._size = size = Size(120, 40)
        await trial.time("resize", events.Resize(size, size), until=lambda: pane.size.width < 80)


async def trace_rows(trial, count):
    choice = trial.conversation(count // 10, 7)
    async with trial.app() as app:
        pane = app.main.trace
        await trial.time("resume", app.open_conversation(choice), until=lambda: len(pane.blocks) == count)
        await trial.time("enter and page up", "ctrl+t", "pageup", "pageup", until=lambda: pane.top)
        await trial.time("fold", "f6", until=lambda: len(pane.blocks) < count)


async def code_lines(trial, count):
    deltas = ({"choices": [{"delta": {"content": piece}}]} for piece in pieces(f"```python\n{code(count)}```", 16))
    trial.server.will(stream_of(*deltas, {"usage": {"prompt_tokens": 2000, "completion_tokens": 9 * count}}, "[DONE]"))
    async with trial.app() as app:
        pane = app.main.conversation
        await trial.time("stream", "a", "enter", until=lambda: len(pane.blocks) > count and not app.session.is_busy)
        await trial.time("scroll a page", "pageup", until=lambda: pane.top)


async def diff_lines(trial, count):
    """A rewrite in which every fifth line changes."""
    (trial.project / "a.py").write_text(code(count))
    reads = [calls("read_file", file_path="a.py", offset=first + 1, limit=500) for first in range(0, count, 500)]
    trial.server.will(*reads, says("Read."), calls("write_file", file_path="a.py", content=code(count, 5)), says("Ok."))
    async with trial.app(stream=False) as app:
        await trial.user.talk(("Read it", "Read."))
        await trial.time("propose", "a", "enter", until=lambda: app.main.approval.is_pending)
        await trial.time("open the review", "ctrl+o", until=trial.has_page)
        await trial.time(
            "reject a hunk", "n", until=lambda: not app.main.approval.state.review.files[0].hunks[0].accepted
        )
        await trial.time("apply", "enter", until=lambda: not app.session.is_busy)


async def files(trial, count):
    for number in range(count):
        folder = trial.project / f"package{number // 1000}/module{number // 50}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file{number}.py").write_text(code(40))
    trial.server.will(calls("search", pattern="no_such_name"), says("Nothing."))
    async with trial.app() as app:
        tray = app.main._tray
        await trial.time("first `@`", "@", until=lambda: tray.chosen)
        await trial.time("a key after it", "9", until=lambda: "file9" in tray.chosen.label)
        app.main.composer.clear()
        await trial.time("search", "a", "enter", until=lambda: len(trial.server.requests) == 2)
        assert trial.server.requests[-1].last == "No matches.", trial.server.requests[-1].last


async def reordered_lines(trial, count):
    """A command reverses a CSV file, and its diff is shown."""
    (trial.project / "a.csv").write_text("".join(f"{n},{n * 7 % 9973}\n" for n in range(count)))
    trial.server.will(calls("execute_command", command="tac a.csv > b; mv b a.csv"), says("Done."))
    async with trial.app(mode="auto") as app:
        await trial.time("run and show", "a", "enter", until=lambda: not app.session.is_busy and trial.shows("1 - 0,0"))
        await trial.time("preview the undo", "alt+u", until=trial.has_page)
        await trial.time("undo", "enter", until=lambda: trial.has_undone(1))


async def undone_files(trial, count):
    for number in range(count):
        (trial.project / f"file{number}.py").write_text(f"# {number}\n{code(40)}")
    trial.server.will(calls("execute_command", command="sed -i s/value_1/other_1/ *.py"), says("Done."))
    async with trial.app(mode="auto"):
        await trial.user.talk(("Go", "Done."))
        await trial.time("preview", "alt+u", until=trial.has_page)
        await trial.time("undo", "enter", until=lambda: trial.has_undone(count))


async def kilobytes_on_one_line(trial, count):
    text = "".join(f"var v{n}=f({n});" for n in range(count * 70))[: count * 1000]
    (trial.project / "a.min.js").write_text(text)
    edit = calls("edit_file", file_path="a.min.js", old_string=f"f({count * 45})", new_string="changed()")
    trial.server.will(edit, says("Done."))
    async with trial.app() as app:
        await trial.time("propose", "a", "enter", until=lambda: app.main.approval.is_pending)
        assert "changed()" in trial.user.text
        await trial.time("apply", "ctrl+y", until=lambda: not app.session.is_busy)


async def printed_lines(trial, count):
    """A command prints lines of 100 characters, in 50 bursts, so that its live output is drawn many times."""
    command = f"for n in $(seq 50); do seq -f '%099g' {count // 50}; sleep 0.02; done"
    trial.server.will(calls("execute_command", command="true"), says("Ready."))
    trial.server.will(calls("execute_command", command=command), says("Done."))
    async with trial.app() as app:
        await trial.user.talk(("Start the sandbox", "Ready."))
        before = psutil.Process().memory_info().rss
        await trial.time("run", "a", "enter", until=lambda: not app.session.is_busy and trial.shows("Done."))
        trial.figures["memory gained, KB"] = ((psutil.Process().memory_info().rss - before) / 1024,)
        await trial.time("open in full", "alt+i", until=trial.has_page)


async def turns(trial, count):
    """Each has a reply of 2 KB, and the window is large enough for all."""
    trial.server.will(*(says(answer("turn", turn), usage=(600 * turn + 2000, 500, 0)) for turn in range(count)))
    assistant, costs = Assistant(trial.server, trial.project), []
    for turn in range(count):
        began = time.thread_time()
        await assistant.turn(f"Question {turn}")
        costs.append(time.thread_time() - began)
        trial.server.requests.clear()
    await assistant.runtime.aclose()
    trial.figures["the store, KB"] = (
        Path(os.environ["XDG_DATA_HOME"], "jchatmind/conversations.db").stat().st_size / 1024,
    )
    trial.figures["CPU of the last turns"] = (median(costs[-5:]) * 1000,)


USUAL_SIZES = {
    messages: 200,
    trace_rows: 500,
    code_lines: 1000,
    diff_lines: 1000,
    files: 5000,
    reordered_lines: 25_000,
    undone_files: 100,
    kilobytes_on_one_line: 34,
    printed_lines: 100_000,
    turns: 50,
}


def run(subject, size):
    with tempfile.TemporaryDirectory() as folder, ScriptedServer() as server:
        os.environ.update({f"XDG_{kind}_HOME": f"{folder}/{kind}" for kind in ("CONFIG", "DATA", "CACHE")})
        trial = Trial(Path(folder, "project").resolve(), server)
        trial.project.mkdir()
        asyncio.run(subject(trial, size))
        server.shutdown()
    return trial.figures


def main(*wanted):
    tune_the_interpreter()
    print("| Subject | Measure | Usual | Ten times that |\n| --- | --- | --- | --- |")
    for subject, usual in USUAL_SIZES.items():
        samples = defaultdict(lambda: ([], []))
        for column, size in [*enumerate((usual, 10 * usual))] * ROUNDS * (subject.__name__ in wanted or not wanted):
            for title, figures in run(subject, size).items():
                samples[title][column].append(figures)
        for title, columns in samples.items():
            cells = (" / ".join(f"{median(figure):,.0f}" for figure in zip(*column, strict=True)) for column in columns)
            print(f"| {usual:,} {subject.__name__.replace('_', ' ')} | {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
