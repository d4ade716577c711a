"""Which prior the defaults of `recover` take at each turn."""

from collections.abc import Sequence
from dataclasses import dataclass

from fewlux.methods.defaults.recovery_stages import Blend, FullDenoiser, WithMean
from fewlux.methods.noise_floor import GRAIN
from fewlux.priors.base import Prior
from fewlux.priors.groups import Average, Groups
from fewlux.priors.multiscale import Pyramid, WaveletShrinkage
from fewlux.priors.network import STRIDE, Network

# Past this share of noise in the readings' energy, patches are too small to see the image at any step.
DROWNING = 0.3
USER_TURNS = {"fast": 9, "balanced": 18, "best": 36}
THIN_TURNS = {"fast": 4, "balanced": 8, "best": 16}

_WAVELETS: list[Prior] = [WaveletShrinkage()]
_PYRAMID: list[Prior] = [Pyramid()]
_OPENINGS = {
    "fast": _WAVELETS * 6,
    "balanced": _WAVELETS * 6 + _PYRAMID * 2,
    "best": _WAVELETS * 6 + _PYRAMID * 3,
}
_CLOSE = Average((Groups(8, 4, 60, 48), Groups(6, 3, 60, 48)))
_STILLS: dict[str, Sequence[Prior]] = {
    "fast": [Groups(8, 8, 40)] * 4 + [Groups(6, 6, 40)] * 3,
    "balanced": [Groups(8, 6, 60)] * 7 + [Groups(7, 4, 60)] * 2 + [Groups(6, 4, 60)] * 4,
    "best": [Groups(8, 6, 60, 48)] * 13 + [_CLOSE] * 13,
}
_FLAT, _DEEP = Groups(8, 8, 60, 16, 1, 9), Groups(5, 5, 60, 16, 2, 9)
_CLOSE_IN_TIME = Average((Groups(8, 6, 80, 16, 1, 15), Groups(6, 4, 80, 16, 2, 15)))
_SEQUENCES: dict[str, Sequence[Prior]] = {
    "fast": [Groups(8, 8, 40, 16, 1, 7)] * 4,
    "balanced": [_FLAT] * 5 + [_DEEP] * 5,
    "best": [_FLAT] * 8 + [_CLOSE_IN_TIME] * 10,
}


@dataclass(frozen=True)
class Schedule:
    """Message passing takes the `opening` and then the `stages`, and ADMM takes only the stages.

    The first steps of message passing see noise stronger than the image, which only a multiscale prior can
    hold down.
    """

    opening: list[Prior]
    stages: list[Prior]
    is_users: bool = False
    probed: list[Prior] | None = None

    def stages_for(self, probes: bool) -> list[Prior]:
        """A solver that `probes` calls each prior twice, so it takes the `probed`, or two in three."""
        if probes and self.probed:
            return self.probed
        from_last = enumerate(reversed(self.stages))
        return [stage for place, stage in from_last if not probes or place % 3 != 2][::-1]


def of_patches(effort: str, is_sequence: bool, noise: float, noise_share: float) -> Schedule:
    """Low-rank groups. `noise_share` is that of the readings' energy, if message passing is to run."""
    opening = _WAVELETS * 8 if is_sequence else _OPENINGS[effort]
    if noise_share > DROWNING:
        return Schedule(opening, _WAVELETS if is_sequence or noise_share > 2 * DROWNING else _PYRAMID)
    if not is_sequence:
        return Schedule(opening, list(_STILLS[effort]))
    stages = list(_SEQUENCES[effort])
    return Schedule(opening, [*stages[:-1], FullDenoiser()] if noise > GRAIN else stages)


def of_user(prior: Prior, effort: str, is_sequence: bool) -> Schedule:
    return Schedule(
        _WAVELETS * (8 if is_sequence else 6), [WithMean(prior)] * USER_TURNS[effort], is_users=True
    )


def of_network(network: Network, effort: str, shape: tuple[int, ...]) -> Schedule:
    """For stills. In one that is thinner than a patch, groups would find little but its mirror images."""
    if min(shape) < STRIDE:
        return Schedule(_WAVELETS * 4, [network] * THIN_TURNS[effort])
    coarse, fine = Groups(8, 8, 40), Groups(6, 6, 40)
    if effort == "fast":
        return Schedule(
            _WAVELETS * 4, [network, coarse, network, fine, network], probed=[network, fine, network]
        )
    if effort == "balanced":
        groups: list[Prior] = [*[coarse] * 5, *[fine] * 2, *[Groups(6, 4, 60)] * 3]
    else:
        closest = Average((Groups(8, 4, 90, 64), Groups(6, 3, 48, steepness=4)))
        groups = [*[Groups(8, 6, 60, 48)] * 12, *[closest] * 9]
    return Schedule(_WAVELETS * 4, [network, network, *(Blend(network, each) for each in groups)])
