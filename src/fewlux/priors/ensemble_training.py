"""Training an ensemble.

Gurumoorthy, Rajwade, Banerjee and Rangarajan, "A Method for Compact Image Representation Using Sparse Matrix
and Tensor Projections Onto Exemplar Orthonormal Bases", 2010.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

import numpy as np
from scipy.fft import dct

from fewlux.core.job import Job
from fewlux.kernels.patches import to_batches
from fewlux.priors.ensemble import FOLDINGS, Ensemble, Folding

# A whole ensemble's bases are fitted to codes this much denser than those that choose the pair. With so few
# terms alone, the finer atoms are left to chance, and it rebuilds photographs worse than a cosine basis does.
DENSER_FIT = 4
ROUNDS = 24
# Pairs that are added to an ensemble can be specialists: they fit the sparse codes alone, and for longer.
SPECIALIST_ROUNDS = 80
ANNEALED_ROUNDS = 12
BATCHES_A_TASK = 256


def _polar(matrix: np.ndarray) -> np.ndarray:
    """The orthogonal matrix nearest to `matrix`."""
    u, _, vt = np.linalg.svd(matrix)
    return u @ vt


def _improve(
    ensemble: Ensemble, patches: np.ndarray, members: np.ndarray, terms: int, pair: int
) -> tuple[np.ndarray, ...]:
    """One round for one pair: sparse codes of its patches, then the bases that fit those codes best."""
    left, right, own = ensemble.lefts[pair], ensemble.rights[pair], patches[members == pair]
    # With rows outermost, each product is one large matrix product.
    rows = np.ascontiguousarray(own.transpose(1, 0, 2)).reshape(len(left), -1)
    half = (rows.reshape(-1, len(right)) @ right).reshape(rows.shape)
    codes = (left.T @ half).reshape(len(left), len(own), len(right))
    sizes = np.abs(codes)
    ranked = np.sort(sizes.transpose(1, 0, 2).reshape(len(own), ensemble.box.size))
    codes *= sizes >= ranked[:, -terms, np.newaxis]
    # A slight pull to the old bases settles the directions that no code uses.
    left = _polar((half @ codes.reshape(rows.shape).T).astype(np.float64) + 1e-4 * left).astype(np.float32)
    fit = (left.T @ rows).reshape(-1, len(right)).T @ codes.reshape(-1, len(right))
    return left, _polar(fit.astype(np.float64) + 1e-4 * right)


def _first_pairs(
    folding: Folding, channels: int, count: int, random: np.random.Generator
) -> list[np.ndarray]:
    """Random rotations near the cosine basis; wholly random ones leave their finest atoms as noise."""
    lengths = (channels,), folding.outer, (folding.side,), (folding.side,)
    cosines = (
        [dct(np.eye(n), norm="ortho") for axis in axes for n in lengths[axis]]
        for axes in (folding.down, folding.across)
    )
    bases = [reduce(np.kron, factors) for factors in cosines]
    return [
        _polar(basis + random.normal(0, 0.05 / len(basis) ** 0.5, (count, *basis.shape))) for basis in bases
    ]


def _errors(ensemble: Ensemble, batches: np.ndarray, start: int) -> np.ndarray:
    return ensemble.errors(batches[start : start + BATCHES_A_TASK], 0.0)[1]


def train_ensemble(
    patches: np.ndarray,
    layout: str,
    count: int,
    specialists: bool,
    job: Job,
    on_round: Callable[[int, float], None],
) -> Ensemble:
    """`count` pairs for ``(patches, channel, frame, y, x)`` values of about 0 to 1."""
    random, channels = np.random.default_rng(job.seed), patches.shape[1]
    # Even contrast keeps a few strong edges from ruling the fit; a steady mean teaches a constant atom.
    detail = patches - patches.mean(axis=(1, 2, 3, 4), keepdims=True)
    patches = 0.5 + 0.1 * detail / (detail.std(axis=(1, 2, 3, 4), keepdims=True) + 0.02)
    folding = FOLDINGS[layout]
    patches, sparsity = folding.fold(patches), max(6, folding.sparsity * channels // 3)
    lefts, rights = _first_pairs(folding, channels, count, random)
    batches, ensemble, objective = (
        to_batches(patches),
        Ensemble(lefts, rights, sparsity, np.empty(0), layout),
        [],
    )
    members = random.integers(count, size=len(patches))
    rounds, terms = (SPECIALIST_ROUNDS, sparsity) if specialists else (ROUNDS, DENSER_FIT * sparsity)
    for turn, part in enumerate(job.steps(rounds), 1):
        pairs = part.part(0, 0.5).map(partial(_improve, ensemble, patches, members, terms), range(count))
        lefts, rights = map(np.array, zip(*pairs, strict=True))
        ensemble = replace(ensemble, lefts=lefts, rights=rights)
        parts = part.part(0.5, 1).map(
            partial(_errors, ensemble, batches), range(0, len(batches), BATCHES_A_TASK)
        )
        errors = np.concatenate(list(parts))[: len(patches)]
        objective.append(float(errors.min(axis=1).mean()))
        on_round(turn, objective[-1])
        if turn < ANNEALED_ROUNDS:
            # Gumbel noise draws each membership from the softmax of -error / temperature.
            errors = errors - 0.1 * 0.8**turn * objective[-1] * random.gumbel(size=errors.shape)
        members = errors.argmin(axis=1)
    return replace(ensemble, objective=np.array(objective))
