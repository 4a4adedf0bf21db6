"""From settings to a running agent. Front ends use `session.Session`."""
