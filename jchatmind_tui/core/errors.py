"""Errors, named by who has to act on them. Each message gives the cause and the next step."""


class SetupError(Exception):
    """The user must change a flag, a setting or something on the machine."""


class ToolError(Exception):
    """A call cannot be carried out. The message goes back to the model as the result."""


class RefusedError(ToolError):
    """A call that is never allowed, whatever the mode and the rules."""
