"""Reading what an editor shows of a call."""

from pathlib import Path


def text_in(call):
    return "\n".join(part.content.text for part in call.content or () if part.type == "content")


def diffs_in(call):
    return {Path(part.path).name: (part.old_text, part.new_text) for part in call.content if part.type == "diff"}
