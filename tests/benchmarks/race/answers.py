"""What the mock model says: the same Markdown for everybody, with prose, lists and long code blocks."""

import random
import re

SECTIONS_AND_LENGTHS = {"burst": (10, 7, 24), "paced": (2, 7, 24), "turn": (1, 3, 5), "hello": (0, 0, 0)}
"""For each kind: how many sections, and how many paragraphs and functions each has. 59 KB, 12 KB, 2 KB and a line."""
REQUEST = re.compile(rf"say({'|'.join(SECTIONS_AND_LENGTHS)})(\d+)")
_WORDS = re.findall(
    r"\w+", "a worker takes each job off the queue and tries it again after some delay if its host is down"
)


def last_word(turn):
    return f"ENDOF{turn:03}Z"


def answer(kind, turn):
    sections, paragraphs, functions = SECTIONS_AND_LENGTHS[kind]
    dice, blocks = random.Random(turn), []
    for section in range(sections):
        blocks.append(f"## Step {turn}.{section}")
        blocks += [" ".join(_sentence(dice) for _ in range(4)) for _ in range(paragraphs)]
        blocks.append("\n".join(f"- {_sentence(dice)}" for _ in range(5)))
        blocks.append("```python\n" + "\n".join(_function(dice) for _ in range(functions)) + "```")
    return "\n\n".join([*blocks, last_word(turn)]) + "\n"


def _sentence(dice):
    first, code, third, bold, *rest = dice.choices(_WORDS, k=dice.randint(9, 17))
    return f"{first.title()} `{code}` {third} **{bold}** {' '.join(rest)}."


def _function(dice):
    return (
        f"def {dice.choice(_WORDS)}_{dice.randrange(9999)}(delays: list[float]) -> float:\n"
        f'    """The longest delay under {dice.randrange(999)} s."""\n'
        f"    longest = max(d for d in delays if d < {dice.randrange(999)})\n"
        f"    return longest / {dice.randrange(1, 99)}\n"
    )
