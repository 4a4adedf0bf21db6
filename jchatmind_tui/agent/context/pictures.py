"""The pictures in a context. The history holds them without their bytes, which are loaded for each request."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from jchatmind_tui.core.mentions import image_labels
from jchatmind_tui.core.messages import AssistantMessage, Content, Image, Message, Part, Prompt, images_in, parts_of
from jchatmind_tui.store.images import Images


def pictures_of(messages: Iterable[Message]) -> list[Image]:
    """The pictures in these messages, in order."""
    contents = (message.content for message in messages if not isinstance(message, AssistantMessage))
    return [image for content in contents for image in images_in(content)]


def with_pictures(text: str, images: Iterable[Image]) -> Content:
    """A text and its pictures as content. A picture replaces the words that stand for it, or else comes last."""
    parts: list[Part] = []
    for image in images:
        before, _, text = text.partition(image.text)
        parts += [before.removesuffix("\n"), image]
        text = text.removeprefix("\n")
    # Anthropic refuses a text part that is blank.
    return tuple(part for part in [*parts, text] if not isinstance(part, str) or part.strip()) if parts else text


def with_labelled_pictures(text: str, images: Sequence[Image]) -> Content:
    """A user's message as content, with each picture and its name in the place of its label.

    A small model that is shown the label answers by repeating it.
    """
    for image in images:
        for label in image_labels(text):
            if label.endswith(f" {image.short_id}: {image.name}]"):
                text = text.replace(label, f"{image.name}:\n{image.text}", 1).replace(label, image.name)
    return with_pictures(text, images)


def without_pictures(message: Message) -> Message:
    """The message with a note in the place of each picture."""
    return _replace_pictures(message, _left_out)


def unseen(prompt: Prompt) -> Prompt:
    """The prompt for a model that cannot see, with a line that says so in the place of each picture."""
    return replace(prompt, messages=tuple(_replace_pictures(message, _not_seen) for message in prompt.messages))


def with_bytes(prompt: Prompt, store: Images) -> Prompt:
    """The prompt with the bytes of its pictures, and their warnings. This reads the store, so call it in a thread."""

    def load(image: Image) -> Content:
        data = store.data(image.digest)
        if not data:
            return _left_out(image)
        loaded = replace(image, data=data)
        return (loaded, f"[{image.name}: {image.scaling_warning}]") if image.scaling_warning else (loaded,)

    return replace(prompt, messages=tuple(_replace_pictures(message, load) for message in prompt.messages))


def _not_seen(image: Image) -> str:
    return f"[The picture {image.name} is left out, since you cannot see images. Say so, and do not guess at it.]"


def _left_out(image: Image) -> str:
    return f"[The picture {image.name} was left out to save room. Read it or ask for it again if you need it.]"


def _replace_pictures(message: Message, change: Callable[[Image], Content]) -> Message:
    if isinstance(message, AssistantMessage) or not images_in(message.content):
        return message
    parts: list[Part] = []
    for part in parts_of(message.content):
        parts += parts_of(change(part)) if isinstance(part, Image) else [part]
    return replace(message, content=tuple(parts))
