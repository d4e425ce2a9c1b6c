"""Topics and word vectors."""
