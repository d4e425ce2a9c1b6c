"""`python -m tests.saving.freeze` writes a model file and its answers for each case that has none yet.

Later releases must open these files, so one that has been released is never rewritten or removed.
"""

from pathlib import Path

import numpy as np

import lowdim
from lowdim._saving.migrations import FORMAT_VERSION
from tests.saving.calls import answers
from tests.saving.cases import CASES, case

FROZEN = Path(__file__).parent / "frozen"
CURRENT = FROZEN / f"format{FORMAT_VERSION}"


def freeze(name):
    model, X, y = case(name)
    y = y.astype(str) if y.dtype == object else y
    expected = {key: value for key, value in answers(model, X, y).items() if value.size <= 3000}
    expected.pop("sample", None)  # NumPy may change its random streams.
    np.savez_compressed(CURRENT / f"{name}.npz", X=X, y=y, **expected)
    lowdim.save(model, CURRENT / f"{name}.lowdim")


if __name__ == "__main__":
    CURRENT.mkdir(parents=True, exist_ok=True)
    for name in CASES:
        if not (CURRENT / f"{name}.lowdim").exists():
            freeze(name)
            print("Wrote", name)
