"""One table's whole analysis, and its settings."""
