"""From text to word vectors."""
