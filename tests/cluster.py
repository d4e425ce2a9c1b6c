"""A real Dask cluster on this machine."""

import os
from contextlib import contextmanager
from unittest import mock

from distributed import Client, LocalCluster


@contextmanager
def two_workers():
    """A client of two single-threaded processes, with no dashboard and nothing but free loopback ports."""
    # Even with no dashboard, the scheduler would serve its status on the fixed port 8787.
    status = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": status}
    with (
        mock.patch.dict(os.environ),  # Dask would leave OMP_NUM_THREADS=1 for all that runs afterwards.
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client
