"""Finding the errors that a change would cause, with language servers that are given its text in memory."""
