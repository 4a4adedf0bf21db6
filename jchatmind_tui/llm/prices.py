"""What a request cost, where the provider does not say. Unknown is None, never zero."""

import re

from jchatmind_tui.config.endpoint import Endpoint
from jchatmind_tui.core.messages import Usage

# Nobody can host these but their makers, so at any other address they come through a gateway.
_CLOSED_MODEL = re.compile(r"gpt-\d|o\d|claude-|gemini-|grok-")
_MILLION = 1_000_000


def cost_of(usage: Usage, endpoint: Endpoint) -> float | None:
    """The cost of a request in US dollars, or None. This may load the price library, so call it in a thread."""
    if price := endpoint.price:
        cached = price.input if price.cached is None else price.cached
        uncached = usage.input_tokens - usage.cached_tokens
        return (uncached * price.input + usage.cached_tokens * cached + usage.output_tokens * price.output) / _MILLION
    is_closed = _CLOSED_MODEL.match(endpoint.model)
    if not (is_closed or endpoint.listed_as.startswith("https")):
        return None
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        output_tokens=usage.output_tokens,
    )
    # With no address, the library finds the provider from the model name.
    addresses = [endpoint.listed_as, None] if is_closed else [endpoint.listed_as]
    for address in addresses:
        try:
            return float(genai_prices.calc_price(counts, endpoint.model, provider_api_url=address).total_price)
        except (LookupError, ValueError):
            continue
    return None


def has_a_price(endpoint: Endpoint) -> bool:
    return endpoint.quirks.reports_cost or cost_of(Usage(), endpoint) is not None
