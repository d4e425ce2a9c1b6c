"""Save a model to a file, and load it."""

import os
import re
import struct
import tokenize
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import lowdim
from lowdim._routines.atomic import replacing
from lowdim._saving import archive
from lowdim._saving.forms import Sizes
from lowdim._saving.migrations import FORMAT_VERSION
from lowdim._saving.records import WORD_VECTORS
from lowdim._saving.states import STATES
from lowdim._saving.values import Encoder, decode

# What zipfile, json, NumPy and SciPy raise, between them, over content that makes no sense.
_NONSENSE = (
    *(ValueError, TypeError, LookupError, ArithmeticError, RuntimeError, EOFError, SyntaxError),
    *(zipfile.BadZipFile, struct.error, tokenize.TokenError),
)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model to a file that this and every later release can `load`.

    The file is a zip of JSON and arrays, with no pickle. It takes the place of an older one only once it is
    whole.

    Parameters
    ----------
    model : estimator or WordVectors
        Any estimator of lowdim, fitted or not.
    path : str or path
        Used as it is given. The usual suffix is ``.lowdim``.

    Raises
    ------
    TypeError
        If the model is of another class, subclasses included, or holds something that is code and not
        data, such as a callable or another library's estimator. The message names it.
    ValueError
        If a parameter is invalid, or has changed since the fit so that the model no longer works.

    Examples
    --------
    >>> import lowdim
    >>> pca = lowdim.PCA(n_components=1).fit([[0.0, 0.0], [3.0, 4.0], [6.0, 8.0]])
    >>> lowdim.save(pca, "pca.lowdim")
    >>> lowdim.load("pca.lowdim").transform([[6.0, 8.0]]).round(6)
    array([[5.]])
    """
    name, encoder = type(model).__name__, Encoder()
    if not any(type(model) is getattr(lowdim, public) for public in (*STATES, "WordVectors")):
        raise TypeError(
            f"Cannot save a {type(model).__module__}.{name}: save(model, path) takes lowdim's own estimators "
            "and WordVectors, and no subclass of them."
        )
    try:
        content = encoder.encode(model, name)
        _model(content, encoder.arrays.__getitem__, FORMAT_VERSION)  # Never write what would not load.
    except (ValueError, RecursionError) as error:
        raise ValueError(f"Cannot save this {name}: {str(error).rstrip('.')}.") from None
    header = {"format": "lowdim", "version": FORMAT_VERSION, "release": lowdim.__version__}
    with replacing(path) as file:
        archive.write(file, header | {"model": content}, encoder.arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote, in this release or an earlier one.

    Nothing in the file is run or imported. Parameters, shapes and indices are checked before any use.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator or WordVectors

    Raises
    ------
    ValueError
        If the file is damaged, is not a lowdim model, or needs a newer release. The message says which.

    Examples
    --------
    >>> import lowdim
    >>> lowdim.save(lowdim.Isomap(n_neighbors=8), "isomap.lowdim")
    >>> lowdim.load("isomap.lowdim")
    Isomap(n_neighbors=8)
    """
    name = os.fspath(path)
    with open(name, "rb") as file:
        if reason := archive.foreign(file):
            raise ValueError(f"{name} is not a lowdim model: {reason}.")
        with _reported(f"{name} is damaged"):
            reader = archive.Reader(file)
            version, release, content = _parts(reader.document())
        newer = f"{name} needs a newer lowdim than {lowdim.__version__}, as release {release!r:.40} wrote it"
        if version > FORMAT_VERSION:
            raise ValueError(f"{newer}: it is in format {version}, and the last known is {FORMAT_VERSION}.")
        # A later release may have added an estimator, or an option, within the same format.
        with _reported(newer if _numbers(release) > _numbers(lowdim.__version__) else f"{name} is damaged"):
            return _model(content, reader.array, version)


@contextmanager
def _reported(verdict: str) -> Iterator[None]:
    try:
        yield
    except _NONSENSE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise ValueError(f"{verdict}: {cause.rstrip('.') or 'it ends early':.600}.") from error


def _numbers(release: str) -> list[int]:
    return [int(part) for part in re.findall(r"[0-9]{1,9}", release)[:3]]


def _parts(document: Any) -> tuple[int, str, Any]:
    """Every format keeps these three keys, so that an older release can tell a newer file."""
    match document:
        case {"format": "lowdim", "version": int(version), "release": str(release)} if version >= 1:
            return version, release, document.get("model")
    raise ValueError(f"{archive.DOCUMENT} does not give its format, version and release")


def _model(content: Any, read_array: Any, version: int) -> Any:
    match content:
        case {"estimator": _}:
            return decode(content, read_array, version)
        case {"record": _}:
            return WORD_VECTORS.restored(decode(content, read_array, version), "the model", Sizes())
    raise ValueError("it holds no model")
