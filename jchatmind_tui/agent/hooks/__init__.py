"""Features that plug into the agent loop. Their interface is in `agent/hook.py`."""
