"""Tool calls that travel as text: the protocols that ask for them, and lenient parsers for them."""
