"""What the price library knows of a hosted model, apart from its price."""

from typing import NamedTuple

from jchatmind_tui.config.endpoint import Endpoint


class CatalogueEntry(NamedTuple):
    """A model's context window, if that is known, and whether its provider has retired it."""

    window: int | None = None
    is_retired: bool = False


def look_up(endpoint: Endpoint) -> CatalogueEntry:
    """The model's entry, with the part of its window that a prompt may use. Call it in a thread."""
    entry = _entry_for(endpoint)
    kept = endpoint.quirks.kept_for_output
    return entry._replace(window=entry.window - kept) if entry.window and entry.window > 2 * kept else entry


def _entry_for(endpoint: Endpoint) -> CatalogueEntry:
    """The entry under the endpoint's provider, with the maker's window if it has none."""
    at_provider = _find(endpoint.model, address=endpoint.listed_as) if endpoint.listed_as.startswith("https") else None
    if at_provider and at_provider.window:
        return at_provider
    at_maker = _find(endpoint.model, provider=endpoint.quirks.maker) if endpoint.quirks.maker else None
    # Another host may serve a model long after its maker has retired it.
    return CatalogueEntry(at_maker.window if at_maker else None, bool(at_provider and at_provider.is_retired))


def _find(model: str, *, provider: str | None = None, address: str | None = None) -> CatalogueEntry | None:
    from genai_prices.data_snapshot import get_snapshot

    try:
        _, found = get_snapshot().find_provider_model(model.removeprefix("models/"), None, provider, address)
    except LookupError:
        return None
    return CatalogueEntry(found.context_window, bool(found.deprecated))
