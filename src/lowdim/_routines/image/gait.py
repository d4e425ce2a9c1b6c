"""Sequences of silhouettes: (frames, height, width), in which the person is non-zero."""

import numpy as np

# Of the highest peak of the autocorrelation, the share that an earlier one needs in order to be the step.
_CLEAR_PEAK = 0.5
_LEAST_CORRELATION = 0.3


def energy_image(silhouettes: np.ndarray, height: int, width: int) -> np.ndarray:
    """The mean of the silhouettes, each scaled to the height and centred on its upper half."""
    figures, total = [figure for _, figure in _figures(silhouettes)], np.zeros((height, width))
    for figure in figures:
        (n_rows, n_columns), pixel = figure.shape, len(figure) / height
        torso = figure[: (n_rows + 1) // 2].sum(axis=0)
        centre = torso @ (np.arange(n_columns) + 0.5) / torso.sum()
        down = _coverage(pixel * np.arange(height + 1), n_rows)
        along = _coverage(centre + pixel * (np.arange(width + 1) - width / 2), n_columns)
        total += down @ (figure @ along.T)
    return np.minimum(total / len(figures), 1)


def cycle_length(silhouettes: np.ndarray) -> float:
    """Twice the period of the legs' spread, in frames."""
    frames, figures = zip(*_figures(silhouettes), strict=True)
    spreads = np.interp(np.arange(frames[0], frames[-1] + 1), frames, [_leg_spread(f) for f in figures])
    likeness = _autocorrelation(spreads)
    inner = likeness[1:-1]
    has_dipped = np.minimum.accumulate(inner) < 0
    peaks = 1 + np.flatnonzero(
        has_dipped & (inner > likeness[:-2]) & (inner >= likeness[2:]) & (inner > _LEAST_CORRELATION)
    )
    if not len(peaks):
        raise ValueError(
            "The spread of the legs does not repeat. Pass at least two steps of a walk seen from the side."
        )
    lag = peaks[likeness[peaks] >= _CLEAR_PEAK * likeness[peaks].max()][0]
    before, top, after = likeness[lag - 1 : lag + 2]
    return 2 * float(lag + (after - before) / (2 * (2 * top - before - after)))


def _figures(silhouettes: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """The number of each frame that is not empty, and its bounding box."""
    figures = []
    for frame, pixels in enumerate(silhouettes):
        mask = pixels != 0
        if len(rows := np.flatnonzero(mask.any(axis=1))):
            band = mask[rows[0] : rows[-1] + 1]
            columns = np.flatnonzero(band.any(axis=0))
            figures.append((frame, band[:, columns[0] : columns[-1] + 1].copy()))
    if not figures:
        raise ValueError("Every frame is empty. The person must be non-zero and the background zero.")
    return figures


def _coverage(edges: np.ndarray, n: int) -> np.ndarray:
    """The share of each interval between evenly spaced edges that each of n pixels covers."""
    return np.diff(np.clip(edges[:, None] - np.arange(n), 0, 1), axis=0) / (edges[1] - edges[0])


def _leg_spread(figure: np.ndarray) -> float:
    """The horizontal standard deviation of the lower half, in body heights."""
    counts = figure[len(figure) // 2 :].sum(axis=0)
    positions, shares = np.arange(len(counts)), counts / counts.sum()
    return float(np.sqrt(shares @ (positions - shares @ positions) ** 2)) / len(figure)


def _autocorrelation(signal: np.ndarray) -> np.ndarray:
    """For lags up to two thirds of the length: 1 where the overlapping parts are equal, 0 where unrelated."""
    n, centred = len(signal), signal - signal.mean()
    if np.ptp(signal) <= 1e-9:
        return np.zeros(n)
    products = np.fft.irfft(np.abs(np.fft.rfft(centred, 2 * n)) ** 2)[:n]
    energies = (np.cumsum(centred**2) + np.cumsum(centred[::-1] ** 2))[::-1]
    return (2 * products / np.maximum(energies, 1e-12 * energies[0]))[: 2 * n // 3 + 1]
