"""The user's hooks: commands that run at points of the work, with the input and output that Claude Code gives them."""
