"""Jupyter notebooks as cells of plain text, and back, so that bytes outside an edit never change."""


def is_notebook_name(name: str) -> bool:
    return name.lower().endswith(".ipynb")
