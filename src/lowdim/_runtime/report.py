"""Describe the installation."""

import platform
from importlib.metadata import version

from threadpoolctl import threadpool_info

from lowdim._runtime.cpu import supported_tiers, tier
from lowdim._runtime.limits import available_bytes
from lowdim._runtime.settings import thread_count


def show_config() -> None:
    """Print the versions, CPU tier, threads, memory and BLAS libraries in use.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.show_config()  # doctest: +ELLIPSIS
    lowdim ...
    """
    rows = [(name, version(name)) for name in ("lowdim", "numpy", "scipy", "scikit-learn")]
    rows += [
        ("python", f"{platform.python_version()} on {platform.system()} {platform.machine()}"),
        ("CPU tier", f"{tier()} (supported: {', '.join(supported_tiers())})"),
        ("threads", str(thread_count())),
        ("memory", f"{available_bytes() / 1e9:.1f} GB available"),
    ]
    for blas in threadpool_info():
        if blas["user_api"] == "blas":
            kernel = blas.get("architecture") or "default"
            name = f"{blas['prefix']} {blas['version']}"
            rows.append(("BLAS", f"{name}, {kernel} kernel, {blas['num_threads']} threads"))
    for name, value in rows:
        print(f"{name:<14}{value}")
