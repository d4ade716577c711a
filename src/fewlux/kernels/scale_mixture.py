"""The Bayes least-squares estimate of each coefficient of a band, under a Gaussian scale mixture."""

import numpy as np

from fewlux.kernels.compile import kernel, subroutine

NEIGHBOURS = 10
SCALES = 8
# Coefficients go through in runs of this many, so that every loop vectorises and stays in the first cache.
RUN = 128


@kernel
def expected_noise(
    band: np.ndarray,
    parent: np.ndarray,
    offsets: np.ndarray,
    whitening: np.ndarray,
    penalties: np.ndarray,
    log_priors: np.ndarray,
    readouts: np.ndarray,
    out: np.ndarray,
) -> None:
    """The noise in each coefficient, from its neighbours ``band[index + offsets]`` and ``parent[index]``.

    With ``v = whitening @ neighbours``, scale ``z`` has the log-probability
    ``log_priors[z] + penalties[z] @ v**2`` and gives the estimate ``readouts[z] @ v``.
    """
    neighbours = np.zeros(NEIGHBOURS * RUN, np.float32)
    whitened = np.empty(NEIGHBOURS * RUN, np.float32)
    scores, estimates = np.empty(SCALES * RUN, np.float32), np.empty(SCALES * RUN, np.float32)
    blend = np.empty(RUN, np.float32)
    for start in range(0, out.size, RUN):
        length = min(RUN, out.size - start)
        for row in range(NEIGHBOURS - 1):
            _copy(band[start + offsets[row] :], neighbours[row * RUN :], length)
        _copy(parent[start:], neighbours[(NEIGHBOURS - 1) * RUN :], length)
        _product(whitening, neighbours, whitened)
        _product(readouts, whitened, estimates)
        for index in range(NEIGHBOURS * RUN):
            whitened[index] *= whitened[index]
        _product(penalties, whitened, scores)
        _blend(scores, log_priors, estimates, blend)
        _copy(blend, out[start:], length)


@subroutine
def _copy(source: np.ndarray, out: np.ndarray, length: int) -> None:
    for index in range(length):
        out[index] = source[index]


@subroutine
def _product(matrix: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """``matrix @ rows``, two rows of the result at a time to halve the loads."""
    for row in range(0, len(matrix), 2):
        upper, lower, pair = matrix[row], matrix[row + 1], out[row * RUN :]
        for index in range(RUN):
            first = second = np.float32(0)
            for term in range(NEIGHBOURS):
                first += upper[term] * rows[term * RUN + index]
                second += lower[term] * rows[term * RUN + index]
            pair[index], pair[RUN + index] = first, second


@subroutine
def _blend(scores: np.ndarray, log_priors: np.ndarray, estimates: np.ndarray, out: np.ndarray) -> None:
    for index in range(RUN):
        best = scores[index] + log_priors[0]
        for scale in range(1, SCALES):
            score = scores[scale * RUN + index] + log_priors[scale]
            best = score if score > best else best
        out[index] = best
    for scale in range(SCALES):
        weights = scores[scale * RUN :]
        for index in range(RUN):
            weights[index] = _decay(weights[index] + log_priors[scale] - out[index])
    for index in range(RUN):
        total = weighted = np.float32(0)
        for scale in range(SCALES):
            total += scores[scale * RUN + index]
            weighted += scores[scale * RUN + index] * estimates[scale * RUN + index]
        out[index] = weighted / total


@subroutine
def _decay(exponent: np.float32) -> np.float32:
    """``exp`` from -20 to 0, near enough for weights. Unlike the library's, it vectorises."""
    small = (exponent if exponent > np.float32(-20) else np.float32(-20)) * np.float32(1 / 64)
    power = np.float32(1) + small * (np.float32(1) + np.float32(0.5) * small)
    for _ in range(6):
        power *= power
    return power
