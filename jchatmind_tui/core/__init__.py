"""The vocabulary that every layer shares: messages, events and proposals."""
