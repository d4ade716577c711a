"""The work of `fewlux denoise` on one input."""

from dataclasses import replace
from typing import Any

import fewlux
from fewlux.cli.inputs.layers import check_holds_layers, describe_layers
from fewlux.cli.inputs.marking import Marking
from fewlux.cli.inputs.noise import describe_noise, read_noise
from fewlux.cli.outputs import describe
from fewlux.cli.running.gaps import bridged
from fewlux.cli.running.streaming import run_windows, write_blocks
from fewlux.cli.terminal import progress_bar
from fewlux.core.errors import InputError
from fewlux.core.numbers import cast_keeping_infinity
from fewlux.io import Source


def clean_image(
    noisy: Source,
    output: str,
    marking: Marking,
    noise: str | None,
    dtype: str | None,
    settings: dict[str, Any],
) -> list[str]:
    """Write the result, and say what it is and what was assumed."""

    marks, guides = marking.open(noisy.outline)
    if not marks.layers.blended:
        raise InputError(
            "it holds only data passes, which are left as they are; name any to clean with --blend"
        )
    marks = replace(marks, layers=replace(marks.layers, nearest=()))
    result = check_holds_layers(output, noisy.outline, marks.layers, dtype)
    marked, levels = marking.survey(noisy, marks), []
    level = marked.settle(read_noise(noise, noisy.outline))

    def clean(values: Any, known: Any, **own: Any) -> Any:
        return fewlux.denoise(
            values, axes=result.axes, dtype=result.array.dtype, full_output=True, **own, **settings
        )

    def work(data: Any, mask: Any, counts: Any, noise: Any, *guides: Any, progress: Any) -> list[Any]:
        maps = {
            "known": marked.known(data, mask, counts),
            "noise": noise,
            **marks.steering(data, counts, guides),
        }
        outcome = marked.layers.apply(
            clean, data, lambda: cast_keeping_infinity(data, result.array.dtype).copy(), maps, progress
        )
        levels.append(outcome.noise)
        return [outcome.image]

    with progress_bar("denoising") as progress:
        results = run_windows(work, (*marked.inputs, level, *guides), marked.windows, progress)
        write_blocks({output: result}, bridged(results, len(result.array)))
    return [
        describe(output, result),
        describe_layers(noisy.outline, marked.layers),
        describe_noise(noise, sum(levels) / len(levels), marking.counts),
        marking.describe_guides(),
    ]
