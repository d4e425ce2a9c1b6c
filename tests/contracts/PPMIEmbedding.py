from tests.sentences import topical as sample  # noqa: F401

VARIANTS = [{"vector_size": 8}]
