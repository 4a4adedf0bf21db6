"""Taking the code out of a reply that was asked to be one code block."""

import re

_BLOCK = re.compile(r"^```.*\n((?s:.*?))(?:^```|\Z)", re.MULTILINE)


def code_in(text: str) -> str:
    """The content of the first code block in the text, or "" if there is none."""
    return block[1].rstrip("\n") if (block := _BLOCK.search(text)) else ""
