"""What the kernel estimators share: their parameters, and the checks that depend on the kernel."""

import warnings
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags

from lowdim._base.data import require_non_negative, require_squarable, require_symmetric
from lowdim._base.estimator import Transformer
from lowdim._base.parameters import CALLABLE, DICT, FINITE, NONE, RANDOM_STATE, Rule, integer, number, one_of
from lowdim._routines.arrays import Matrix, in_range
from lowdim._routines.blocks import contiguous
from lowdim._routines.kernels.function import Expansion, Kernel, resolve_kernel
from lowdim._routines.pairwise import KERNEL_PARAMETERS

KERNEL_RULES = {
    "kernel": one_of(*KERNEL_PARAMETERS, "precomputed") | CALLABLE,
    "gamma": number(0) | one_of("median") | NONE,
    "degree": number(0),
    "coef0": FINITE,
    "kernel_params": DICT | NONE,
}


class KernelTransformer(Transformer):
    """A transformer whose outputs are sums of kernel values."""

    _rules: ClassVar[Mapping[str, Rule]] = {
        **KERNEL_RULES,
        "n_components": integer(1) | NONE,
        "n_landmarks": integer(1) | NONE,
        "random_state": RANDOM_STATE,
    }
    _accepts_sparse = True
    _expansion: Expansion

    def _settings(self) -> list[Any]:
        """The values of `KERNEL_RULES` that apply to X."""
        return [getattr(self, name) for name in KERNEL_RULES]

    def _outputs(self, X: Any) -> np.ndarray:
        return evaluate(self._expansion, self._validate(X, reset=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        kernel = self._settings()[0]
        tags.input_tags.pairwise = kernel == "precomputed"
        tags.input_tags.positive_only = kernel in ("chi2", "additive_chi2")
        return tags


def fit_kernel(X: Matrix, settings: list[Any]) -> Kernel:
    """The kernel with these values of `KERNEL_RULES`, once the training rows have proved fit for it."""
    if settings[0] == "precomputed":
        if X.shape[0] != X.shape[1]:
            raise ValueError(f"A precomputed kernel must be a square matrix; got shape {X.shape}.")
        if isinstance(X, np.ndarray):
            require_symmetric(X, "A precomputed kernel")
        elif abs(X - X.T).max() > 1e-5 * abs(X).max():
            raise ValueError("A precomputed kernel must be symmetric.")
    if settings[0] in ("linear", "rbf", "poly", "polynomial", "sigmoid"):
        require_squarable(X)
    require_domain(settings[0], X)
    return resolve_kernel(X, *settings)


def own_copy(X: Matrix) -> Matrix:
    """Training rows for a model to keep."""
    return contiguous(X) if isinstance(X, np.ndarray) and not X.flags.c_contiguous else X.copy()


def detached(expansion: Expansion, X: Matrix) -> Expansion:
    """With its own copy of the caller's X. Made after the fit, that adds nothing to the peak of memory."""
    return expansion._replace(basis=own_copy(X)) if expansion.basis is X else expansion


def evaluate(expansion: Expansion, X: Matrix) -> np.ndarray:
    require_domain(expansion.kernel.name, X)
    return in_range(expansion.at(X))


def warn_of_zero_components(strengths: np.ndarray, stacklevel: int = 4) -> None:
    if (found := np.count_nonzero(strengths)) < len(strengths):
        warnings.warn(
            f"Under this kernel the data support only {found} of the {len(strengths)} components. "
            "The rest are zero.",
            stacklevel=stacklevel,
        )


def require_domain(kernel: Any, X: Matrix) -> None:
    if kernel in ("chi2", "additive_chi2"):
        require_non_negative(X, f"the {kernel} kernel")
