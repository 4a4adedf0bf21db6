"""Finding passages in the project, the user's documents and earlier conversations."""

from jchatmind_tui.knowledge.retrieval.retriever import Retriever

__all__ = ["Retriever"]
