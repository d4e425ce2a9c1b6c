import numpy as np
import pytest

from lowdim._base.distances import require_distances


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_matrix_checked_in_many_tasks_names_its_first_fault(order):
    places = np.arange(1100.0)
    D = np.abs(np.subtract.outer(places, places), order=order)
    require_distances(D)
    D[1099, 800], D[300, 900] = 1, 2
    with pytest.raises(ValueError, match=r"\[300, 900\] is 2 and \[900, 300\] is 600"):
        require_distances(D)
    D[0, 0], D[1099, 1098] = np.nan, -3
    with pytest.raises(ValueError, match="the lowest is -3"):
        require_distances(D)
