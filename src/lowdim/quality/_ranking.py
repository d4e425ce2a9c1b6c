"""How well a recommender's lists match held-out interactions."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from lowdim._factorization.held_out import Hits, find_hits, read_held_out
from lowdim._factorization.recommender import Recommender
from lowdim._runtime.scope import running


def precision_at_k(
    model: Recommender,
    held_out: Any,
    k: int = 10,
    *,
    min_value: float | None = None,
    exclude_seen: bool = True,
) -> float:
    """The share of a user's k recommendations that are relevant.

    Parameters
    ----------
    model : ALS or ImplicitALS
        A fitted recommender.
    held_out : data frame, sparse matrix or array
        Interactions that ``fit`` did not see, in any form that it takes.
    k : int, default=10
        The length of each list.
    min_value : float, optional
        Only ratings or counts of at least this are relevant. By default every held-out entry is.
    exclude_seen : bool, default=True
        As in ``recommend``.

    Returns
    -------
    float
        The mean over the users who have a relevant item. Unknown users are given the popular items, and
        unknown items count as misses.

    Examples
    --------
    >>> from lowdim import ImplicitALS
    >>> from lowdim.quality import precision_at_k
    >>> model = ImplicitALS(1, random_state=0).fit([[1, 1, 0], [1, 1, 0], [1, 0, 0]])
    >>> round(precision_at_k(model, [[0, 0, 0], [0, 0, 0], [0, 0, 1]], k=2), 2)
    0.5
    """
    return float(_hits(model, held_out, k, min_value, exclude_seen).places.mean())


def recall_at_k(
    model: Recommender,
    held_out: Any,
    k: int = 10,
    *,
    min_value: float | None = None,
    exclude_seen: bool = True,
) -> float:
    """The share of a user's relevant items that are among their k recommendations.

    Parameters
    ----------
    model : ALS or ImplicitALS
        A fitted recommender.
    held_out : data frame, sparse matrix or array
        Interactions that ``fit`` did not see, in any form that it takes.
    k : int, default=10
        The length of each list.
    min_value : float, optional
        Only ratings or counts of at least this are relevant. By default every held-out entry is.
    exclude_seen : bool, default=True
        As in ``recommend``.

    Returns
    -------
    float
        The mean over the users who have a relevant item. Unknown users are given the popular items, and
        unknown items count as misses.

    Examples
    --------
    >>> from lowdim import ImplicitALS
    >>> from lowdim.quality import recall_at_k
    >>> model = ImplicitALS(1, random_state=0).fit([[1, 1, 0], [1, 1, 0], [1, 0, 0]])
    >>> round(recall_at_k(model, [[0, 0, 0], [0, 0, 0], [0, 0, 1]], k=2), 2)
    1.0
    """
    places, n_relevant = _hits(model, held_out, k, min_value, exclude_seen)
    return float((places.sum(axis=1) / n_relevant).mean())


def ndcg_at_k(
    model: Recommender,
    held_out: Any,
    k: int = 10,
    *,
    min_value: float | None = None,
    exclude_seen: bool = True,
) -> float:
    """Normalised discounted cumulative gain of a user's k recommendations.

    A relevant item at rank r gains 1 / log2(r + 1), and the sum is divided by that of the best possible list.

    Parameters
    ----------
    model : ALS or ImplicitALS
        A fitted recommender.
    held_out : data frame, sparse matrix or array
        Interactions that ``fit`` did not see, in any form that it takes.
    k : int, default=10
        The length of each list.
    min_value : float, optional
        Only ratings or counts of at least this are relevant. By default every held-out entry is.
    exclude_seen : bool, default=True
        As in ``recommend``.

    Returns
    -------
    float
        The mean over the users who have a relevant item. Unknown users are given the popular items, and
        unknown items count as misses.

    Examples
    --------
    >>> from lowdim import ImplicitALS
    >>> from lowdim.quality import ndcg_at_k
    >>> model = ImplicitALS(1, random_state=0).fit([[1, 1, 0], [1, 1, 0], [1, 0, 0]])
    >>> round(ndcg_at_k(model, [[0, 0, 0], [0, 0, 0], [0, 0, 1]], k=2), 2)
    0.63
    """
    return _hits(model, held_out, k, min_value, exclude_seen).ndcg()


def _hits(model: Recommender, held_out: Any, k: int, min_value: float | None, exclude_seen: bool) -> Hits:
    if not isinstance(model, Recommender):
        raise TypeError(f"model must be a fitted ALS or ImplicitALS; got {type(model).__name__}.")
    check_is_fitted(model)
    with running(model.n_jobs):
        return find_hits(model, read_held_out(model, held_out), k, min_value, exclude_seen)
