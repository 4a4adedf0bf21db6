"""Reading a picture from a file, for read_file and for the user's attachments."""

import os
import stat
from pathlib import Path

from jchatmind_tui.config.own_files import read_bytes
from jchatmind_tui.core.images import MAX_FILE_BYTES, ImageError, check_file_size, prepare_image
from jchatmind_tui.core.messages import Image
from jchatmind_tui.core.proposals import ToolOutput


def load_image(path: Path, name: str) -> Image:
    """The picture in a file, scaled for a model. Raises `ImageError`. The caller decides whether it may be read."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise ImageError(f"{name} is not an ordinary file. Give the path of a picture.")
        check_file_size(status.st_size, name)
        data = read_bytes(path, MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ImageError(f"Cannot read the picture {path}: {error.strerror}. Check the path.") from None
    return prepare_image(data, name)


def load_users_image(written: str | os.PathLike[str]) -> Image:
    """The picture in a file that the user chose. It may be outside the project, so only its last name is kept."""
    path = Path(os.path.expanduser(written))
    return load_image(path, path.name or str(path))


def read_image(path: Path, name: str) -> ToolOutput:
    """What read_file returns for a picture."""
    image = load_image(path, name)
    size = f"{image.width}×{image.height}"
    return ToolOutput((image,), f"{size}. {image.scaling_warning}" if image.scaling_warning else size)
