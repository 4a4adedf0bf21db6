"""Repairs that only a small model needs. The model's profile turns each on."""
