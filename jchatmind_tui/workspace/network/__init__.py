"""The way out of the sandbox's network: a proxy that goes by host, and forwarded ports."""
