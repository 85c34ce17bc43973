"""A book as a retriever of another framework. Each module needs the extra of its own name."""
