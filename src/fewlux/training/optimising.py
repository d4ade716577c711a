"""The training loop: Muon on the inner convolutions, Adam on the rest, and a running mean of the weights."""

import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from fewlux.core.files import replacing

HAS_BFLOAT16 = torch.cpu.get_capabilities().get("avx512_bf16", False)
# These have Adam.
OUTER_LAYERS = "head|tail|spectrum|choice"
MUON_RATE, ADAM_RATE = 0.008, 0.0012
WARM_UP_STEPS = 30
DECAYING_SHARE = 0.75
# Examples are costly to make, so each is used again. A step makes this many, and keeps 50 steps' worth.
FRESH, KEPT_STEPS = 6, 50

# A network's inputs, and then what its loss needs.
Example = Sequence[np.ndarray | float]
Draw = Callable[[np.random.Generator], Example]


def stacked(examples: Sequence[Example]) -> list[Tensor]:
    return [torch.from_numpy(np.array(column, np.float32)) for column in zip(*examples, strict=True)]


def log_squared_error(network: nn.Module, *batch: Tensor) -> Tensor:
    """For examples that end in a target, the weight of each of its values, and a floor.

    The logarithm makes every example count alike, as a mean of PSNRs does. The floor keeps those that are
    nearly perfect from counting for more.
    """
    *inputs, target, weight, floor = batch
    # Without the instructions for it, bfloat16 is slower than float32.
    with torch.autocast("cpu", torch.bfloat16, enabled=HAS_BFLOAT16):
        estimate = network(*inputs)
    squares = ((estimate - target) ** 2 * weight).flatten(1).sum(1)
    return (squares / weight.flatten(1).sum(1).clamp(min=1) + floor).log().mean()


class Trainer:
    """Steps of gradient descent on examples from `draw`. `averaged` is the network to use."""

    def __init__(
        self,
        network: nn.Module,
        draw: Draw,
        loss: Callable[..., Tensor] = log_squared_error,
        *,
        seed: int = 0,
        batch: int = 16,
        memory: float = 0.998,
    ) -> None:
        self.network = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.draw, self.loss, self.seed, self.batch = draw, loss, seed, batch
        self.steps = 0
        # Of this thread's own time, so that a busy machine does not cut the training short.
        self.seconds = 0.0
        self.mean = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(memory))
        self.examples: list[Example] = []
        named = dict(network.named_parameters())
        outer = [name for name, each in named.items() if each.ndim == 1 or re.search(OUTER_LAYERS, name)]
        self.inner = [each for name, each in named.items() if name not in outer]
        # Muon takes matrices. These are views, so its steps change the convolutions.
        self.matrices = [_as_matrix(each.detach()) for each in self.inner]
        self.adam = torch.optim.Adam([named[name] for name in outer], betas=(0.9, 0.98), fused=True)
        self.muon = torch.optim.Muon([{"params": self.matrices}], weight_decay=0.015)

    @property
    def averaged(self) -> nn.Module:
        return self.mean.module

    def _next_batch(self) -> list[Tensor]:
        random = np.random.default_rng([self.seed, self.steps])
        fresh = [self.draw(random) for _ in range(FRESH if self.examples else self.batch)]
        self.examples = [*fresh, *self.examples][: KEPT_STEPS * self.batch // 2]
        chosen = random.choice(len(self.examples), self.batch, replace=False)
        flips = [axis for axis in (2, 3) if random.random() < 0.5]
        batch = stacked([self.examples[index] for index in chosen])
        return [each.flip(flips) if each.ndim == 4 else each for each in batch]

    def step(self, done: float, pace: float = 1.0) -> None:
        """One step, at the share `done` of the run and `pace` times the usual rate."""
        start = time.thread_time()
        self.network.zero_grad()
        self.loss(self.network, *self._next_batch()).backward()
        if not nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True).isfinite():
            # One example that overflows would spoil every weight.
            return
        for matrix, parameter in zip(self.matrices, self.inner, strict=True):
            matrix.grad = _as_matrix(parameter.grad)

        self.steps += 1
        pace *= min(1, self.steps / WARM_UP_STEPS, (1 - done) / DECAYING_SHARE)
        for optimiser, rate in ((self.adam, ADAM_RATE), (self.muon, MUON_RATE)):
            optimiser.param_groups[0]["lr"] = pace * rate
            optimiser.step()
        self.mean.update_parameters(self.network)
        self.seconds += time.thread_time() - start

    def save(self, path: Path) -> None:
        with replacing(path) as temporary:
            torch.save([self.steps, self.seconds, *(part.state_dict() for part in self._parts)], temporary)

    def resume(self, path: Path) -> None:
        self.steps, self.seconds, *states = torch.load(path, weights_only=True)
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)

    @property
    def _parts(self) -> tuple[nn.Module | torch.optim.Optimizer, ...]:
        return self.network, self.mean, self.adam, self.muon


def _as_matrix(weights: Tensor | None) -> Tensor:
    assert weights is not None
    return weights.movedim(1, -1).reshape(len(weights), -1)
