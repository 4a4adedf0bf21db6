"""Jupyter notebooks as cells of plain text, and back, so that bytes outside an edit never change."""
