from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from lowdim._base.data import check_matrix
from lowdim._routines.arrays import is_canonical_csr


@pytest.mark.usefixtures("tier")
@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_one_changed_index_or_pointer_is_judged_by_the_definition(index_type):
    rng, verdicts = np.random.default_rng(0), set()
    for _ in range(400):
        X = sp.csr_array(rng.random((9, 12)) * (rng.random((9, 12)) < rng.random((9, 1)) ** 2))
        X.indices, X.indptr = X.indices.astype(index_type), X.indptr.astype(index_type)
        changed = X.indices if rng.random() < 0.5 else X.indptr
        changed[rng.integers(len(changed))] += rng.integers(-3, 4)
        spans = list(pairwise(X.indptr))
        sound = X.indptr[0] == 0 and X.indptr[-1] == len(X.indices) and all(a <= b for a, b in spans)
        sound = sound and all((np.diff([-1, *X.indices[a:b], 12]) > 0).all() for a, b in spans)
        assert is_canonical_csr(X) == sound
        verdicts.add(bool(sound))
    assert verdicts == {True, False}


@pytest.mark.parametrize("given", [[[1, 0]], [[1.0, 0]], [[True, False]], np.array([[1, 0]], ">i2")])
def test_lists_and_integers_become_float64(given):
    assert_array_equal(check_matrix(given), np.array([[1.0, 0.0]]), strict=True)


@pytest.mark.parametrize(
    ("given", "cause"),
    [([[1.0, np.nan]], "NaN"), ([[1, None]], "NaN"), ([[1, 2], [3]], "inhomogeneous"), ([[]], "0 feature")],
)
def test_bad_lists_name_the_cause(given, cause):
    with pytest.raises(ValueError, match=cause):
        check_matrix(given)


@pytest.mark.parametrize("kind", [sp.csr_array, sp.csr_matrix])
def test_a_sound_csr_matrix_gets_a_container_of_its_own(kind):
    X = kind(np.arange(6.0).reshape(2, 3))
    X.has_canonical_format = False
    checked = check_matrix(X, sparse=True)
    assert type(checked) is sp.csr_array
    assert checked.has_canonical_format
    assert (checked * checked).toarray().tolist() == [[0, 1, 4], [9, 16, 25]]
    checked.resize(1, 2)
    assert X.shape == (2, 3)
    assert not X.has_canonical_format
