"""The passes that the default method makes, for each effort and density of samples."""

from fewlux.kernels.matching import Search
from fewlux.priors.mixture import SIDE
from fewlux.priors.mixture_fill import Pass

SMALL_GROUPS = Search(48, 32, 32, mean_discount=0.7)
USUAL_GROUPS = Search(96, 32, 32, mean_discount=0.7)
LARGE_GROUPS = Search(144, 48, 48, mean_discount=0.7)


def _side(samples: int, density: float, least: int, most: int = SIDE) -> int:
    """The side of a patch that holds about `samples` known values. The work grows with their cube."""
    return max(least, min(most, round((samples / density) ** 0.5)))


def _stride(side: int) -> int:
    return 6 if side >= 12 else 4 if side >= 8 else 3


def plan(effort: str, rate: float, joint_channels: int, noisy: bool) -> list[Pass]:
    """Large patches first find the structure, and smaller ones then fit its detail."""
    density, joint = rate * joint_channels, joint_channels > 1
    most = 12 if joint else SIDE
    if effort == "fast":
        side = _side(40 if joint else 26, density, 5, 10 if joint else 14)
        if noisy:
            return [Pass(side, _stride(side)), Pass(side, _stride(side), refit=True)]
        small = _side(30, density, 5, 6 if joint else 8)
        return [
            Pass(side, _stride(side)),
            Pass(small, 8 if small == 8 else 6 if small > 5 else 4, SMALL_GROUPS),
        ]
    side = _side((48 if effort == "balanced" else 60) if joint else 40, density, 5, most)
    first = [Pass(side, _stride(side)), Pass(side, _stride(side), refit=True)]
    large = _side(64 if effort == "balanced" else 100, density, 5, 9 if joint else 12)
    small = 5 if joint or rate > 0.4 else 6 if rate > 0.06 else 8
    middle = (large + small) // 2
    # Where samples are few, groups and the mixture err differently, and their blend beats either.
    blend = [Pass(side, _stride(side), refit=True, reach=0.5 if rate < 0.06 else 0.3)] * (
        density < 0.3 or noisy
    )
    reach = 1.0 if noisy else 1.5
    if effort == "balanced":
        groups = [
            Pass(side, 8 if side >= 8 else 6, USUAL_GROUPS, reach=reach) for side in (large, middle, middle)
        ]
        return [*first, *groups, Pass(small, 4, SMALL_GROUPS, grain=0.05), *blend]
    sides = (large, large, (large + middle) // 2, middle, middle, middle)
    groups = [Pass(side, 6 if side > 8 else 4, LARGE_GROUPS, blend=0.15, reach=reach) for side in sides]
    last = [Pass(side, 3, LARGE_GROUPS, blend=0.15, grain=0.1) for side in (small + 1, small)]
    return [*first, first[-1], *groups, *last, *blend]


def plan_through_time(effort, rate, joint_channels, noisy, frames):
    return plan(effort, rate, joint_channels, noisy)
