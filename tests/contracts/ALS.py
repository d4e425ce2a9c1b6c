from tests.interactions import EXPECTED_FAILURES as SHARED

VARIANTS = [
    {"n_components": 3, "count_offset": 5},
    {"n_components": 3, "biases": False, "solver": "exact", "early_stopping": True},
]
EXPECTED_FAILURES = SHARED | {"sparse_equals_dense": "A dense 0 is a rating, and a sparse gap is not."}
