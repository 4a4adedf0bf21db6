"""Finding the runner, the cause of a failure, and the functions of a file."""

import pytest

from jchatmind_tui.agent.small_model.fixing.attempts import Bug
from jchatmind_tui.agent.small_model.fixing.failure import shortest_failure
from jchatmind_tui.agent.small_model.fixing.runners import command_for
from jchatmind_tui.agent.small_model.fixing.suspects import Evidence
from jchatmind_tui.agent.small_model.sources import Source
from tests.knowledge.test_instructions import save

PYTEST = """F                                                    [100%]
=================================== FAILURES ===================================
___________________________________ test_sum ___________________________________
tests/test_cart.py:5: in test_sum
    assert total([1, 2]) == 3
E   assert 2 == 3
E    +  where 2 = total([1, 2])
=========================== short test summary info ============================
FAILED tests/test_cart.py::test_sum - assert 2 == 3
"""
CRASH = """Traceback (most recent call last):
  File "tests/test_cart.py", line 5, in test_sum
    assert total([]) == 0
           ^^^^^^^^^
  File "src/shop/prices.py", line 2, in first
    return items[0]
IndexError: list index out of range
"""
GO = "--- FAIL: TestSum (0.00s)\n    cart_test.go:9: got 2, want 3\nFAIL\nFAIL\tshop\t0.002s\n"


@pytest.mark.parametrize(
    ("output", "failure"),
    [
        (PYTEST, "assert total([1, 2]) == 3\nassert 2 == 3\n+ where 2 = total([1, 2])"),
        (CRASH, "return items[0]\nIndexError: list index out of range"),
        (GO, "cart_test.go:9: got 2, want 3"),
        ("Error: " + "x" * 1_000_000, "Error: " + "x" * 152 + "…"),
    ],
    ids=["pytest", "crash", "go", "flood"],
)
def test_only_the_cause_of_a_failure_is_kept(output, failure):
    assert shortest_failure(output) == failure


@pytest.mark.parametrize(
    ("files", "test", "command"),
    [
        ([], Source("test_a.py", "import unittest"), "python3 -m unittest -f test_a.py"),
        (
            [".venv/bin/python"],
            Source("test_a.py", "def test_a():"),
            ".venv/bin/python -m pytest -x -q --tb=short test_a.py",
        ),
        ([], Source("-x; y_test.py", "assert 1"), "python3 './-x; y_test.py'"),
        ([], Source("a.test.js", ""), "node --test a.test.js"),
        (["package.json"], Source("a.test.ts", ""), "npm test"),
        (["go.mod"], None, "go test -failfast ./..."),
        (["tests/test_a.py", "tests/conftest.py"], None, "python3 -m pytest -x -q --tb=short"),
        (["a.py"], None, ""),
    ],
)
def test_the_runner_comes_from_the_projects_files(project, files, test, command):
    for name in files:
        save(project / name, "")

    assert command_for(project, test) == command


@pytest.mark.parametrize(
    ("text", "reply", "merged"),
    [
        (
            '"""Doc."""\n\nclass A:\n    def f(\n        self,\n    ):\n        return 1\n\n'
            "    def g(self):\n        pass\n",
            "import os\nimport math\n\ndef f(self):\n    return math.pi\n\nA().f()",
            '"""Doc."""\n\nimport math\n\nclass A:\n    def f(self):\n        return math.pi\n\n'
            "    def g(self):\n        pass\n",
        ),
        (
            "export const f = (a) => {\n  if (a) {\n    return 1;\n  }\n};\nf(1);\n",
            "export const f = (a) => {\n  return 2;\n};\nconsole.log(f(2));",
            "export const f = (a) => {\n  return 2;\n};\nf(1);\n",
        ),
        (
            "package a\n\nfunc (s *S) F() int {\n\treturn 1\n}\n",
            "func (s *S) F() int {\n\treturn 2\n}",
            "package a\n\nfunc (s *S) F() int {\n\treturn 2\n}\n",
        ),
        (
            'def f():\n    """Gives two.\n\n    Always."""\n    return 1\n',
            "def f():\n    return 2",
            'def f():\n    """Gives two.\n\n    Always."""\n    return 2\n',
        ),
        ("def f():\n    pass\n", "import f\ndef g():\n    pass", "def f():\n    pass\n"),
    ],
    ids=["python", "javascript", "go", "docstring", "another function"],
)
def test_a_reply_replaces_only_the_functions_that_it_has(text, reply, merged):
    assert Source("a", text).merged(reply, range(99)).text == merged


@pytest.mark.parametrize(("output", "suspects"), [(PYTEST, ["total"]), (CRASH, ["first", "total"])])
def test_suspects_come_from_the_stack_and_from_what_the_test_imports(output, suspects):
    files = {
        "tests/test_cart.py": "from shop.cart import total\n\n\ndef test_sum():\n    assert total([1, 2]) == 3\n",
        "src/shop/cart.py": "def count(items):\n    return 0\n\n\ndef total(items):\n    return 2\n",
        "src/shop/prices.py": "def first(items):\n    return items[0]\n",
    }
    evidence = Evidence("Fix the tests", [], output, lambda name: Source(name, files[name]) if name in files else None)

    assert [suspect.function.name for suspect in evidence.suspects(evidence.failing_test())] == suspects


def bug_in(code, test):
    files = {"tests/test_cart.py": test, "src/shop/cart.py": code}
    evidence = Evidence("Fix the tests", [], PYTEST, lambda name: Source(name, files[name]) if name in files else None)
    [suspect] = evidence.suspects(evidence.failing_test())
    return Bug(evidence.failing_test(), suspect, "assert 2 == 3")


def test_in_a_long_file_the_tests_beside_the_failing_one_are_no_clue():
    failing = "def test_sum():\n    assert total([1, 2]) == 3"
    others = "\n\ndef test_count():\n    assert count([]) == 0\n" * 50
    code = "def count(items):\n    return 0\n\n\ndef total(items):\n    return 2\n"

    bug = bug_in(code, f"from shop.cart import count, total\n\n\n{failing}\n{others}")

    assert (bug.test.text, bug.suspect.function.name) == (failing, "total")


@pytest.mark.parametrize("docstring", ["", '    """Adds them.\n\n    >>> total([])\n    0\n    """\n'])
def test_no_attempt_is_spent_on_a_docstring(docstring):
    test = "from shop.cart import total\n\n\ndef test_sum():\n    assert total([1, 2]) == 3\n"

    bug = bug_in(f"def total(items):\n{docstring}    return 2\n", test)

    assert bug.one_line().prompt.reply_schema["properties"]["wrong_line"]["enum"] == ["return 2"]
    assert bug.rewrite().prompt.messages[0].text.endswith("Leave out the docstring.") == bool(docstring)
