from tests.interactions import EXPECTED_FAILURES  # noqa: F401

VARIANTS = [{"n_components": 3}]
