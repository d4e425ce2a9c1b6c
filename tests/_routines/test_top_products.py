import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from lowdim._routines.top_products import Catalogue, Users, top_products
from lowdim.reference import recommender as reference
from tests.datasets import normal


@pytest.mark.usefixtures("small_tasks")
@pytest.mark.parametrize(
    ("n_users", "n_items", "width", "n"),
    [
        (1, 1, 1, 1),
        (1, 700, 9, 10),
        (3, 49, 64, 49),
        (177, 1003, 17, 150),
        (9, 500, 300, 400),
        (3, 2500, 1, 2100),
        (97, 3000, 5, 200),
        (1, 3000, 300, 3000),
    ],
)
def test_matches_the_reference(tier, dtype, n_users, n_items, width, n):
    users, items = normal(n_users, width, dtype), normal(n_items, width, dtype, seed=1)
    seen = sp.csr_array(normal(n_users, n_items, seed=2) > 0.5)
    found, scores = top_products(Users(users).skipping(seen), np.arange(n_users), Catalogue(items), n)
    expected, expected_scores = reference.top_products(users.astype(float), items.astype(float), n, seen)
    assert_array_equal(found, expected)
    assert_allclose(scores, expected_scores, atol=4 * width * np.finfo(dtype).eps)


@pytest.mark.usefixtures("small_tasks")
@pytest.mark.parametrize("n_users", [1, 20])
@pytest.mark.parametrize("n", [7, 400, 2100])
def test_equal_scores_go_to_the_lower_index(tier, dtype, n_users, n):
    users, items = normal(n_users, 3, dtype).round(), normal(3000, 3, dtype, seed=1).round()
    found, _ = top_products(Users(users), np.arange(n_users), Catalogue(items), n)
    assert_array_equal(found, np.argsort(-users @ items.T, kind="stable")[:, :n])
