import pytest

from lowdim._runtime.blas import blas_threads


@pytest.fixture(autouse=True)
def one_blas_thread():
    """On a busy machine, BLAS threads that wait for each other make small products a hundred times slower."""
    with blas_threads(1):
        yield
