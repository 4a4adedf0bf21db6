"""Recording what changed in the project, and undoing it."""
