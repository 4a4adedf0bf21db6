"""Features that plug into the agent loop. `base.Hook` is their interface."""
