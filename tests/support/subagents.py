"""A planner that runs two explorers at once, and then an executor."""

import threading

from tests.support.script import call, calls, says, step


def by_task(server, **scripts):
    """Agents that run at once ask in any order, so each is answered by the first word of its first message."""

    def answer(request):
        reply = scripts[request.messages[1]["content"].split()[0]].pop(0)
        return reply(request) if callable(reply) else reply

    server.will(*[answer] * sum(map(len, scripts.values())))


def planner_with_subagents(server, project):
    (project / "a.py").write_text("ALPHA = 1\n")
    (project / "b.py").write_text("BETA = 2\n")
    both = threading.Barrier(2, timeout=20)

    def when_both_have_asked(name):
        return lambda _: (both.wait(), calls("read_file", file_path=name))[1]

    by_task(
        server,
        Sum=[
            calls("update_plan", steps=[{"step": "Find both", "status": "in_progress"}, "Write the sum"]),
            step(call("delegate", task="Alpha is where?"), call("delegate", task="Beta is where?", role="explore")),
            calls("delegate", task="Write sum.py", role="execute"),
            says("All done."),
        ],
        Alpha=[when_both_have_asked("a.py"), says("In a.py.")],
        Beta=[when_both_have_asked("b.py"), says("In b.py.")],
        Write=[calls("write_file", file_path="sum.py", content="SUM = 3\n"), says("Wrote it.")],
    )
