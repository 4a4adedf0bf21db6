"""Running shell commands and jobs: their approval, their connections, and landing what they changed."""
