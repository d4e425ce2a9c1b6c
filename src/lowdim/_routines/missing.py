"""Probabilistic PCA of rows with missing values: x = mean + loadings @ z + noise, with z standard normal."""

import math
import operator
from typing import NamedTuple

import numpy as np

from lowdim._routines.blocks import read_rows
from lowdim._routines.whitening import lapack_threads
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import aligned_empty, require_memory
from lowdim._runtime.pool import map_tasks, reduce_tasks


class LatentModel(NamedTuple):
    mean: np.ndarray
    loadings: np.ndarray  # (d, k)
    noise: float


class _Expectations(NamedTuple):
    """Sums over rows, with u = (z, 1) and r = x - mean. Triangles are packed."""

    log_likelihood: float
    squares: float  # of r, where observed
    products: np.ndarray  # (k + 1, d): u r, where observed
    seconds: np.ndarray  # (triangle, d): u u', over the rows that observe each column
    overall: np.ndarray  # (triangle,): u u'


def infer(X: np.ndarray, model: LatentModel) -> tuple[np.ndarray, np.ndarray]:
    """The posterior mean of z (n, k) and the log-likelihood of each row's observed values, in float64."""
    outers, k = _outer_products(model), model.loadings.shape[1]

    def work(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        _, _, seconds, log_likelihoods = _posteriors(X, rows, model, outers)
        return seconds[-k - 1 : -1].T.copy(), log_likelihoods

    with blas_threads(1):
        latent, log_likelihoods = zip(*map_tasks(work, _blocks(X)), strict=True)
    return np.concatenate(latent), np.concatenate(log_likelihoods)


def em_step(X: np.ndarray, model: LatentModel, least_noise: float) -> tuple[float, LatentModel]:
    """The mean log-likelihood of `model`, and a better model. Every column needs an observed value.

    The step also fits the mean and covariance of z and folds them into the loadings (parameter expansion:
    Liu, Rubin and Wu, 1998), which removes the slowest modes of plain EM.
    """
    outers, k = _outer_products(model), model.loadings.shape[1]

    def expect(rows: slice) -> _Expectations:
        centred, observed, seconds, log_likelihoods = _posteriors(X, rows, model, outers)
        products, squares = seconds[-k - 1 :] @ centred, np.einsum("ij,ij->", centred, centred)
        return _Expectations(
            log_likelihoods.sum(), squares, products, seconds @ observed, seconds.sum(axis=1)
        )

    def add(a: _Expectations, b: _Expectations) -> _Expectations:
        return _Expectations(*map(operator.add, a, b))

    with blas_threads(1):
        sums = reduce_tasks(expect, add, _blocks(X), scratch_bytes=2 * outers.nbytes)
    with lapack_threads(k):
        solved = np.linalg.solve(_unpack(sums.seconds.T, k + 1), sums.products.T[..., None])[..., 0]
        noise = (sums.squares - np.einsum("jk,kj->", solved, sums.products)) / sums.seconds[-1].sum()
        overall = _unpack(sums.overall / len(X), k + 1)
        root = np.linalg.cholesky(overall[:k, :k] - np.outer(overall[k, :k], overall[k, :k]))
        better = LatentModel(model.mean + solved @ overall[k], solved[:, :k] @ root, max(noise, least_noise))
    return float(sums.log_likelihood) / len(X), better


def _blocks(X: np.ndarray) -> list[slice]:
    size = 248 if X.shape[1] > 64 else 1000
    return [slice(start, start + size) for start in range(0, len(X), size)]


def _outer_products(model: LatentModel) -> np.ndarray:
    """The packed triangle of w w' for each row w of the loadings, as columns."""
    d, k = model.loadings.shape
    require_memory(32 * d * (k + 1) ** 2, "Inference with missing values", "Lower n_components.")
    rows, columns = np.tril_indices(k)
    transposed = np.ascontiguousarray(model.loadings.T)
    return transposed[rows] * transposed[columns]


def _posteriors(
    X: np.ndarray, rows: slice, model: LatentModel, outers: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """r with zeros where missing, the mask of what is observed, E[u u'] as columns, and log-likelihoods."""
    k, kernel = model.loadings.shape[1], loops("posterior")
    centred = read_rows(X, rows, np.float64) - model.mean
    present = centred == centred
    centred, observed = np.where(present, centred, 0), present.astype(np.float64)
    # One product with the mask gives every row's own matrix of observed loadings.
    systems, log_dets = np.zeros((len(outers) + k + 1, len(centred))), np.empty(len(centred))
    np.matmul(outers, observed.T, out=systems[: len(outers)])
    np.matmul(model.loadings.T, centred.T, out=systems[len(outers) : -1])
    scratch = aligned_empty((len(systems) + k + 1) * kernel.lanes, np.float64)
    kernel.posteriors(systems, k, model.noise, scratch, log_dets)
    latent, counts = systems[len(outers) : -1].T, observed.sum(axis=1)
    residual = latent @ model.loadings.T
    residual -= centred
    residual *= observed
    distances = np.einsum("ij,ij->i", residual, residual) / model.noise + np.einsum(
        "ij,ij->i", latent, latent
    )
    log_dets += (counts - k) * math.log(model.noise)
    return centred, observed, systems, -0.5 * (distances + log_dets + counts * math.log(2 * math.pi))


def _unpack(triangles: np.ndarray, order: int) -> np.ndarray:
    high, low = (pick.outer(np.arange(order), np.arange(order)) for pick in (np.maximum, np.minimum))
    return triangles[..., high * (high + 1) // 2 + low]
