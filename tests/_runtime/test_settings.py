import numpy as np
import pytest

import lowdim
from lowdim._runtime import cpu, limits
from lowdim._runtime.blas import blas_libraries, blas_threads
from lowdim._runtime.memory import aligned_empty, require_memory
from lowdim._runtime.scope import running
from lowdim._runtime.settings import thread_count


def blas_counts():
    return [library.num_threads for library in blas_libraries()]


def test_contexts_nest_and_n_jobs_wins():
    with lowdim.config_context(n_threads=7):
        with lowdim.config_context(verbose=False):
            assert thread_count() == 7
        with running(1):
            assert thread_count() == 1
            assert set(blas_counts()) <= {1}
        with running(-1):
            assert thread_count() == limits.usable_cores()
    assert thread_count() == limits.usable_cores()


@pytest.mark.parametrize("setting", [{"n_threads": 0}, {"n_threads": 1.5}, {"memory_limit": "1 GB"}])
def test_bad_settings(setting):
    with pytest.raises(ValueError, match=next(iter(setting))), lowdim.config_context(**setting):
        pass


def test_overlapping_blas_limits_restore_the_original():
    before, first, second = blas_counts(), blas_threads(1), blas_threads(1)
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert set(blas_counts()) <= {1}
    second.__exit__(None, None, None)
    assert blas_counts() == before


def test_omp_num_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1,4")
    assert thread_count() == 1


@pytest.mark.parametrize(
    "files",
    [
        {"pod/cpu.max": "50000 100000\n", "pod/app/cpu.max": "max 100000\n"}
        | {"pod/memory.max": "5000\n", "pod/memory.stat": "anon 2000\nfile 900\n"},
        {"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}
        | {"memory/memory.limit_in_bytes": "5000\n", "memory/memory.stat": "total_rss 2000\n"},
    ],
    ids=["cgroup v2", "cgroup v1"],
)
def test_container_limits(files, tmp_path, monkeypatch):
    for name, text in (files | {"self/cgroup": "0::/pod/app\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "_PROC", tmp_path)
    assert limits._cpu_quota.__wrapped__() == 1
    assert limits.available_bytes() == 3000


def test_memory_error_gives_the_size_and_the_remedy():
    with lowdim.config_context(memory_limit=2e6), pytest.raises(MemoryError) as caught:
        require_memory(3.5e9, "The job", "Lower n.")
    assert str(caught.value) == "The job needs 3.5 GB, but 2.0 MB is available. Lower n."


def test_scratch_starts_on_a_cache_line():
    assert {aligned_empty((n, 3), np.float32).ctypes.data % 64 for n in range(1, 20)} == {0}


def test_tier_can_be_lowered(tier, capsys):
    assert cpu.loops("nearest", np.float32).__file__.count(f"nearest_float32_{tier}.") == 1
    lowdim.show_config()
    assert f"CPU tier      {tier}" in capsys.readouterr().out


def test_unknown_tier(use_tier):
    use_tier("sse")
    with pytest.raises(ValueError, match="LOWDIM_SIMD must be one of"):
        lowdim.pairwise_distances([[1.0]])
