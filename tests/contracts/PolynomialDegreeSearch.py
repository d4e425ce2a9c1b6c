from sklearn.linear_model import Ridge

VARIANTS = [{"estimator": Ridge(), "max_degree": 2, "cv": 2}]
EXPECTED_FAILURES = {"sparse_equals_dense": "Ridge solves sparse problems only to a tolerance."}


def output(fitted, X):
    return fitted.predict(X)
