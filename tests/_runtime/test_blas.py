import pytest

from lowdim._runtime import blas


def test_ctrl_c_while_a_limit_is_lifted_still_lifts_it(monkeypatch):
    before, apply = [library.num_threads for library in blas.blas_libraries()], blas._apply

    def interrupt_once():
        monkeypatch.setattr(blas, "_apply", apply)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), blas.blas_threads(1):
        monkeypatch.setattr(blas, "_apply", interrupt_once)
    assert [library.num_threads for library in blas.blas_libraries()] == before
    assert not blas._limits
