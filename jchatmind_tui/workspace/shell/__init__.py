"""Running shell commands: the sandbox, the process and its output."""
