"""Fine-tuning a network for a given time, and keeping the weights that do best on held-out examples."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic

import numpy as np
import torch
from torch import Tensor, nn

from fewlux.core.job import Job
from fewlux.priors.network import Network, Weights
from fewlux.training.networks import Denoiser, Inpainter
from fewlux.training.optimising import Draw, Example, Trainer, stacked

NETWORKS = {"denoiser": Denoiser, "inpainter": Inpainter}
ROUNDS = 10
# Of the rate that trains a network from nothing.
PACE = 0.4
# A short run needs a short memory, or the mean would stay where the weights began.
MEMORY = 0.97
BATCH = 16


@contextmanager
def _borrowing_torch(threads: int) -> Iterator[None]:
    """The user may have their own use for PyTorch's threads, gradients and random numbers."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(before)


def _loaded(architecture: str, weights: Weights) -> nn.Module:
    network = NETWORKS[architecture]()
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return network


def _weights(network: nn.Module) -> Weights:
    return {name: np.array(tensor.numpy(), order="C") for name, tensor in network.state_dict().items()}


@torch.no_grad()
def _psnr(network: nn.Module, batches: Sequence[Sequence[Tensor]]) -> float:
    """Over all the scored values of the `batches`, with a peak of 1."""
    squares, count = 0.0, 0.0
    for *inputs, target, weight, _ in batches:
        squares += float(((network(*inputs) - target) ** 2 * weight).sum())
        count += float(weight.sum())
    return float(-10 * np.log10(squares / count + 1e-30))


def fine_tune(
    base: Network,
    architecture: str,
    draw: Draw,
    held_out: Sequence[Example],
    seconds: float,
    job: Job,
    on_round: Callable[[int, float], None],
) -> Network:
    """`base`, with the best weights for `architecture` that any round ends with. They may be its own."""
    batches = [stacked(held_out[first : first + BATCH]) for first in range(0, len(held_out), BATCH)]
    with _borrowing_torch(job.threads):
        network = _loaded(architecture, base.weights_of(architecture))
        trainer = Trainer(network, draw, seed=job.seed, batch=BATCH, memory=MEMORY)
        best, best_score = base, _psnr(trainer.averaged, batches)
        on_round(0, best_score)

        start = monotonic()
        for number in range(1, ROUNDS + 1):
            steps = trainer.steps
            while (done := (monotonic() - start) / seconds) < number / ROUNDS:
                job.report(done)
                trainer.step(done, PACE)
            if trainer.steps > steps and (score := _psnr(trainer.averaged, batches)) > best_score:
                best = Network({**base.weights, architecture: _weights(trainer.averaged)})
                best_score = score
            on_round(number, best_score)
    return best
