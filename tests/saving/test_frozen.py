"""Files that a release wrote open in every later one, and give the answers that they gave then."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator

import lowdim
from lowdim._runtime import cpu
from lowdim._saving.records import KINDS
from tests.saving import members
from tests.saving.calls import answers
from tests.saving.cases import CASES, case
from tests.saving.freeze import CURRENT, FROZEN

FILES = sorted(FROZEN.glob("*/*.lowdim"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_answers_on_every_tier(file, use_tier):
    with np.load(file.with_suffix(".npz")) as stored:
        expected = dict(stored)
    X, y = expected.pop("X"), expected.pop("y")
    tolerance = 1e-3 if X.dtype == np.float32 or hasattr(lowdim.load(file), "wv_") else 1e-5
    for tier in cpu.supported_tiers():
        use_tier(tier)
        found = answers(lowdim.load(file), X, y)
        for name, values in expected.items():
            if values.dtype.kind == "f":
                scale = np.abs(values[np.isfinite(values)]).max(initial=1e-6)
                assert_allclose(found[name], values, 0, tolerance * scale, err_msg=name, strict=True)
            elif values.tolist() != "refused":
                assert_array_equal(found[name], values, name)


def test_a_kernel_fda_of_format_1_is_migrated_inside_another_estimator(path):
    inner, arrays = members.read(FROZEN / "format1" / "KernelFDA.lowdim")
    lowdim.save(lowdim.PolynomialDegreeSearch(lowdim.KernelFDA()), path)
    document = members.read(path)[0] | {"version": 1}
    document["model"]["parameters"]["estimator"] = inner["model"]
    members.write(path, document, arrays)
    assert lowdim.load(path).estimator.temperature_ == 1


def test_every_class_and_record_has_a_file():
    public = [getattr(lowdim, name) for name in lowdim.__all__]
    estimators = {cls.__name__ for cls in public if isinstance(cls, type) and issubclass(cls, BaseEstimator)}
    assert estimators <= {type(case(name).model).__name__ for name in CASES}, "Add a case to cases.py."
    missing = [name for name in CASES if not (CURRENT / f"{name}.lowdim").exists()]
    assert not missing, "Run python -m tests.saving.freeze."
    documents = "".join(str(members.read(CURRENT / f"{name}.lowdim")[0]) for name in CASES)
    assert [kind for kind in KINDS.values() if f"'record': '{kind}'" not in documents] == []


@pytest.mark.parametrize("name", CASES)
def test_what_is_stored_changes_only_with_the_format(name, path):
    lowdim.save(case(name).model, path)
    then, now = (members.read(file)[0]["model"] for file in (CURRENT / f"{name}.lowdim", path))
    assert keys(now) == keys(then), "See 'Changing what is stored' in docs/saving.md."


def keys(node):
    return {key: keys(child) for key, child in node.items()} if isinstance(node, dict) else None
