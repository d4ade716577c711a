"""The passes that the Gaussian mixture makes, for each effort and density of samples."""

from dataclasses import replace
from typing import Any

from fewlux.kernels.matching import Search
from fewlux.methods.base import Summary
from fewlux.priors.mixture import SIDE
from fewlux.priors.mixture_fill import Pass
from fewlux.priors.motion import ANY_MOTION

SMALL_GROUPS = Search(48, 32, 32, mean_discount=0.7)
USUAL_GROUPS = Search(96, 32, 32, mean_discount=0.7)
LARGE_GROUPS = Search(144, 48, 48, mean_discount=0.7)
QUICK_GROUPS = Search(48, 8, 16, mean_discount=0.7, frames=5)
# The size past which a patch through several frames costs more than it gains.
MOST_VALUES = 256


def _side(samples: int, density: float, least: int, most: int = SIDE) -> int:
    """The side of a patch that holds about `samples` known values. The work grows with their cube."""
    return max(least, min(most, round((samples / density) ** 0.5)))


def _stride(side: int) -> int:
    return 6 if side >= 12 else 4 if side >= 8 else 3


def _plan_still(effort: str, rate: float, joint_channels: int, noisy: bool) -> list[Pass]:
    """Large patches first find the structure, and smaller ones then fit its detail."""
    density, joint = rate * joint_channels, joint_channels > 1
    most = 12 if joint else SIDE
    if effort == "fast":
        side = _side(40 if joint else 21, density, 5, 10 if joint else 14)
        if noisy:
            return [Pass(side, _stride(side)), Pass(side, _stride(side), refit=True)]
        small, reach = _side(30, density, 5, 6 if joint else 8), 1.4 if rate > 0.06 else 1.0
        return [
            Pass(side, 7 if side == 14 else _stride(side)),
            Pass(small, 8 if small == 8 else 6 if small > 5 else 4, SMALL_GROUPS, reach=reach),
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


def plan_refinement(effort: str, rate: float, joint_channels: int, noisy: bool) -> list[Pass]:
    """The passes that start from the network's estimate, which has found the structure already."""
    groups = [
        step
        for step in _plan_still("best" if effort == "best" else "balanced", rate, joint_channels, noisy)
        if step.search
    ]
    return groups[1:2] if effort == "fast" else groups


def _plan_sequence(effort: str, rate: float, joint_channels: int, noisy: bool, frames: int) -> list[Pass]:
    """Patches several frames deep first find their motion, and then their like in the frames around."""
    density, reach = rate * joint_channels, 1.0 if noisy else 1.5

    def deep(depth: int, samples: int, **settings: Any) -> Pass:
        depth = min(depth, frames, 3 if joint_channels > 1 else depth)
        side = _side(samples, density * depth, 4, int((MOST_VALUES / depth / joint_channels) ** 0.5))
        return Pass(side, 3 if side == 4 else 4 if side < 8 else 6, frames=depth, **settings)

    depth, samples = (5 if density < 0.3 else 3), 45 if density > 0.15 else 30
    first = [deep(depth, samples), deep(depth, samples, refit=True)]
    if effort == "fast":
        # Several light passes, whose patches only abut, beat a thorough one in half its time.
        start = deep(depth, 28)
        side, depth = min(deep(3, 20).side, 7), min(frames, 3)
        groups = Pass(side, side, QUICK_GROUPS, frames=depth, frame_stride=depth, motions=ANY_MOTION)
        groups = replace(groups, every=2, reach=1.0 if noisy else 1.8)
        return [
            replace(start, stride=start.side),
            *[groups] * (2 if density > 0.15 else 4 if density > 0.06 else 6),
        ]
    search = Search(96, 16, 16, 0.7, 7) if effort == "balanced" else Search(144, 24, 32, 0.7, 7)
    rounds = [deep(5, samples + 5, search=search, reach=reach), deep(3, samples, search=search, reach=reach)]
    last = deep(3, samples, search=search, grain=0.002)
    if effort == "balanced":
        return [first[0], *rounds, *rounds, last]
    larger = deep(5, 2 * samples, search=search, reach=reach)
    return [*first, larger, *rounds, larger, *rounds, *rounds, last]


def _plan_views(effort: str, rate: float, joint_channels: int, noisy: bool, views: int) -> list[Pass]:
    """The passes after a plane sweep. With few samples, more than one forgets more than it learns."""
    search = Search(32, 16, 16, 0.7, frames=11)
    single = Pass(8 if joint_channels == 1 else 6, 6, search)
    if rate < 0.1:
        return [single]
    rounds = [
        step for step in _plan_sequence(effort, rate, joint_channels, noisy, min(views, 3)) if step.search
    ]
    rounds = [replace(step, search=replace(search, count=64), reach=1.0) for step in rounds]
    return [single, *rounds[: 2 if rate < 0.25 else None]]


def plan(effort: str, summary: Summary, joint_channels: int, frames: int) -> list[Pass]:
    """The passes for a tile with this many frames or views."""
    arguments = effort, summary.rate, joint_channels, summary.noisy
    if frames == 1:
        return _plan_still(*arguments)
    return (_plan_views if len(summary.outer) == 2 else _plan_sequence)(*arguments, frames)
