"""Finding how a regular pattern lies, and how often it repeats."""

import numpy as np
from scipy import fft
from scipy.ndimage import binary_erosion, gaussian_filter, map_coordinates, maximum_filter1d

from ...arrays import Array, f32

_MOST_TILT_DEGREES = 12
_LEAST_LIKENESS = 0.22
"""How well the edges must correlate with themselves, one period on."""


def tilt_of(grey: Array, known: Array) -> float:  # (H, W), (H, W) bool
    """The anticlockwise turn, in degrees, that would make the picture's long straight lines level or plumb."""
    edges = _edges(grey, known)[0]
    y, x = (place.ravel() - place.mean() for place in np.indices(grey.shape))

    def straightness(degrees: float) -> float:
        slope = np.tan(np.radians(degrees))
        lines = (y - slope * x, x + slope * y)
        sums = (np.bincount((at - at.min() + 0.5).astype(int), e.ravel()) for at, e in zip(lines, edges, strict=True))
        return sum(float(total @ total) for total in sums)

    rough = max(np.arange(-_MOST_TILT_DEGREES, _MOST_TILT_DEGREES + 0.1, 0.75), key=straightness)
    best = float(max(rough + np.arange(-0.4, 0.41, 0.1), key=straightness))
    return best if straightness(best) > 1.1 * straightness(0) else 0.0


def periods_of(grey: Array, known: Array) -> tuple[float, float]:  # (H, W), (H, W) bool
    """Down and across, or 0. In a running bond the period down is two courses."""
    edges, inside = _edges(grey, known)
    down, across = (
        _period(*(_likeness(edges[k], inside, axis) for k in (axis, 1 - axis)), edges[1 - axis].std() / scale)
        for axis, scale in enumerate(edge.std() + 1e-6 for edge in edges)
    )
    return down, across


def phase_likeness(grey: Array, known: Array, periods: tuple[float, float]) -> Array:
    """How like itself the mean repeat is when moved by each share of its periods: (bins down, bins across), up to 1.

    Lines that run right through, such as beds of mortar, are judged apart from the rest, which they would drown.
    """
    bins = [max(round(period), 1) for period in periods]
    y, x = (
        (np.arange(side) * (count / period) + 0.5).astype(int) % count if period else np.zeros(side, int)
        for side, count, period in zip(grey.shape, bins, periods, strict=True)
    )
    cell = (y[:, None] * bins[1] + x)[known]
    sums, counts = (np.bincount(cell, w, bins[0] * bins[1]) for w in (grey[known] - grey[known].mean(), None))
    mean = (sums / np.maximum(counts, 1)).reshape(bins)
    rows, columns = mean.mean(axis=1, keepdims=True), mean.mean(axis=0, keepdims=True)
    likeness = np.ones(bins)
    for part in (rows, columns, mean - rows - columns):
        if part.var() > 0.06 * mean.var() > 0:
            own = fft.ifft2(np.abs(fft.fft2(part - part.mean())) ** 2).real
            likeness = np.minimum(likeness, own / own[0, 0])
    finer = [4 * count if period else 1 for count, period in zip(bins, periods, strict=True)]
    return map_coordinates(likeness, np.indices(finer) / 4, order=1, mode="grid-wrap")


def _edges(grey: Array, known: Array) -> tuple[list[Array], Array]:
    """Slopes down and across, capped so that a few strong marks do not rule, and where they are known."""
    inside = binary_erosion(known, iterations=2)
    slopes = [gaussian_filter(grey, 1.5, order=order) * inside for order in ((1, 0), (0, 1))]
    return [f32(np.tanh(s / (3 * s.std() + 0.05)) * s.std()) for s in slopes], inside


def _likeness(edges: Array, inside: Array, axis: int) -> Array:  # (lags,)
    def correlation(image: Array) -> Array:
        power = (np.abs(fft.rfft(image, 2 * image.shape[axis], axis)) ** 2).sum(axis=1 - axis)
        return fft.irfft(power)[: image.shape[axis]]

    products, pairs = correlation(edges), correlation(f32(inside))
    likeness = products / np.maximum(pairs, 1)
    return (likeness / (likeness[0] + 1e-6))[: np.argmax(np.append(pairs, 0) <= 0.3 * pairs[0])]


def _period(crossing: Array, running: Array, running_strength: float) -> float:
    """From the likeness at each lag of the edges that cross the axis, and of those that run along it."""
    if len(crossing) < 12:
        return 0.0
    is_peak = (crossing == maximum_filter1d(crossing, 5)) & (crossing > _LEAST_LIKENESS)
    is_peak &= np.minimum.accumulate(crossing) < 0
    peaks = np.flatnonzero(is_peak[:-1])
    if not len(peaks):
        return 0.0
    score = crossing[peaks] + min(3 * running_strength, 1) * running[peaks]
    period = float(peaks[np.argmax(score >= score.max() - 0.15 * abs(score.max()))])
    total = weight = 0.0
    for multiple in range(1, int(len(crossing) / period) + 2):  # later repeats measure it more finely
        near = peaks[np.abs(peaks - multiple * period) <= max(0.1 * period, 1)]
        if len(near):
            lag = near[crossing[near].argmax()]
            before, at, after = crossing[lag - 1 : lag + 2]
            total += multiple * (lag + 0.5 * (after - before) / (2 * at - before - after + 1e-9))
            weight += multiple**2
            period = total / weight
    return float(period) if weight > 1 or 4 * period > len(crossing) else 0.0  # a short period must recur
