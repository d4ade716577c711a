"""The work of `train` for the networks: from the user's images to examples, and on to a tuned prior."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import zip_longest

import numpy as np

from fewlux.core.errors import InputError, naming
from fewlux.core.job import Job
from fewlux.core.lazy import Window
from fewlux.core.units import Units
from fewlux.priors.network import Network
from fewlux.tasks.inputs import checked_planes, gather, known_planes
from fewlux.tasks.training_pairs import Pair
from fewlux.tasks.training_patches import Image
from fewlux.tasks.training_pieces import Cut, draw_pieces
from fewlux.tiling.task import Inputs
from fewlux.training import own_examples
from fewlux.training.crops import SIDE
from fewlux.training.fine_tuning import fine_tune
from fewlux.training.own_examples import Piece, draw_example

ARCHITECTURES = {"inpaint": "inpainter", "denoise": "denoiser"}
# What makes the examples to train on, and those to score on.
MAKERS = {
    "inpaint": (own_examples.to_inpaint, own_examples.to_score_inpainting),
    "denoise": (own_examples.to_denoise, own_examples.to_score_denoising),
    "pairs": (own_examples.from_pair, own_examples.from_pair),
}
# The held-out pieces are covered this many times, by no more than this many crops.
SCORED_COVERS, MOST_SCORED = 4, 96


def _cut(
    planes: np.ndarray, known: np.ndarray, units: Units, complete: bool, window: Window
) -> Iterator[Piece]:
    """The channels of a window in threes, less any that are flat. With `complete`, none may have gaps."""
    with np.errstate(invalid="ignore", over="ignore"):
        values = units.remove(planes[:, *window].clip(*np.array(units.tame_range)))
    values = np.where(known[:, *window], values, np.nan).reshape(len(values), *values.shape[-2:])
    for first in range(0, len(values), 3):
        some = values[first : first + 3]
        samples = some[np.isfinite(some)]
        if samples.size >= (some.size if complete else 1) and np.ptp(samples):
            yield Piece(some)


def _singles(images: Iterable[Image], complete: bool) -> Iterator[tuple[tuple[int, ...], Cut]]:
    for number, (image, axes) in enumerate(images, 1):
        with naming(f"image {number}"):
            planes, letters = checked_planes(image, axes)
            known = known_planes(image, None, None, letters)
        if known.any():
            yield planes.shape, partial(_cut, planes, known, Units.of(planes, known), complete)


def _inputs(image: Image) -> Inputs:
    array = np.asanyarray(image[0])
    return gather(array, checked_planes(array, image[1])[1])


def _pairs(firsts: Iterable[Image], seconds: Iterable[Image]) -> Iterator[tuple[tuple[int, ...], Cut]]:
    for number, (first, second) in enumerate(zip_longest(firsts, seconds), 1):
        if first is None or second is None:
            raise InputError("pairs must hold one second shot for each image")
        with naming(f"pair {number}"):
            pair = Pair(_inputs(first), _inputs(second))
        yield pair.shots[0]["image"].shape, pair.cut


def train_network(
    images: Iterable[Image],
    pairs: Iterable[Image] | None,
    task: str,
    base: Network,
    minutes: float,
    job: Job,
    on_round: Callable[[int, float], None],
) -> Network:
    """`base`, with the network for `task` fine-tuned."""
    random, complete = np.random.default_rng(job.seed), task == "denoise" and pairs is None
    sources = _singles(images, complete) if pairs is None else _pairs(images, pairs)
    training, held_out = draw_pieces(sources, random)
    if not (training and held_out):
        flaws = "flat or incomplete" if complete else "flat"
        raise InputError(
            f"fine-tuning needs an image of {SIDE}x{2 * SIDE} pixels, or two of {SIDE}x{SIDE}, "
            f"to train on one part and score on another; parts that are {flaws} do not count"
        )

    to_train, to_score = MAKERS[task if pairs is None else "pairs"]
    area = sum(piece.planes.shape[-2] * piece.planes.shape[-1] for piece in held_out)
    count = min(SCORED_COVERS * area // SIDE**2, MOST_SCORED)
    scored = [draw_example(to_score, held_out, random) for _ in range(count)]
    draw = partial(draw_example, to_train, training)
    return fine_tune(base, ARCHITECTURES[task], draw, scored, 60 * minutes, job, on_round)
