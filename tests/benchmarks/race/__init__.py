"""This program against pi and Codex, each in a pseudo-terminal and measured from outside."""
