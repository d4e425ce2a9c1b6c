from tests.sentences import topical as sample  # noqa: F401

# Only one thread repeats exactly.
VARIANTS = [{"vector_size": 8, "n_jobs": 1, "sg": sg} for sg in (0, 1)]
