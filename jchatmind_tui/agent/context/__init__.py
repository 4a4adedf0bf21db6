"""What the model is sent: the system prompt and the history, kept inside its context window."""
