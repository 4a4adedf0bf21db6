"""What read_file returns for a picture."""

from pathlib import Path

from jchatmind_tui.config.own_files import read_bytes
from jchatmind_tui.core.images import prepare_image
from jchatmind_tui.core.proposals import ToolOutput


def read_image(path: Path, name: str) -> ToolOutput:
    """The picture in a file, scaled for a model."""
    image = prepare_image(read_bytes(path), name)
    return ToolOutput((image,), f"{image.width}×{image.height}")
