"""The quick checks that a walk makes for a whole folder agree with the exact ones for each file."""

import os
import random

import pytest
from pathspec import GitIgnoreSpec

from jchatmind_tui.workspace.boundary import Boundary, SecretFinder
from jchatmind_tui.workspace.ignore_file import IgnoreFile

RULE_PIECES = [*"aab.c//**?! ", "**", "[ab]", "[!a]", "[a-c]", "\\*", "\\ ", "#"]
NAMES = ["a", "b", "ab", "a.c", ".c", "b.a", "a b", "a ", " a", "*", "#a", "!a"]


@pytest.mark.seeds(quick=2, long=100)
def test_random_ignore_rules_decide_as_pathspec_does(seed):
    dice = random.Random(seed)
    for _ in range(200):
        rules = ["".join(dice.choices(RULE_PIECES, k=dice.randint(1, 4))) for _ in range(dice.randint(1, 3))]
        try:
            spec = GitIgnoreSpec.from_lines(rules)
        except ValueError:
            continue
        file = IgnoreFile("\n".join(rules))
        for _ in range(40):
            path = "/".join(dice.choices(NAMES, k=dice.randint(1, 3))) + dice.choice(["", "/"])
            assert file.ignores(path) == spec.check_file(path).include, (rules, path)


@pytest.mark.parametrize(
    "name", ["a/ID_RSA", "a/x.PEM", "a/secrets.yml", "a/.env.local", ".ssh/deep/x", ".kube/config", "a/linked"]
)
def test_a_secret_is_found_among_the_files_of_its_folder(project, put, name):
    secret = put(name)
    put(secret.with_name("x.example"))
    (project / ".env").symlink_to("a/linked" if name == "a/linked" else "elsewhere")

    found = SecretFinder(Boundary(project)).secrets_among(str(secret.parent), list(os.scandir(secret.parent)))

    assert found == {str(secret)}
