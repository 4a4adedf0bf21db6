"""Talking to models: wire formats, streams and errors."""
