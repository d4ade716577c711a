"""``fewlux denoise``."""

import time
from typing import Any

import fewlux
from fewlux.cli import options
from fewlux.cli.inputs import describe_noise, read_noise
from fewlux.cli.outputs import check_holds, check_outputs, describe
from fewlux.cli.terminal import closing_line, progress_bar


def denoise(
    source: options.Input,
    output: options.Output,
    method: options.Method = "auto",
    effort: options.Effort = "balanced",
    noise: options.Noise = "auto",
    axes: options.Axes = None,
    dtype: options.Dtype = None,
    prior: options.Prior = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    seed: options.Seed = 0,
    force: options.Force = False,
) -> None:
    """Remove noise from an image, video, volume or light field."""
    from fewlux.cli.gaps import bridged
    from fewlux.cli.samples import Marks, Samples
    from fewlux.cli.streaming import run_windows, write_blocks
    from fewlux.tasks.load import open_prior

    started = time.perf_counter()
    check_outputs([output], (source, noise, prior), force=force)
    noisy = fewlux.io.open_source(source, axes=axes)
    result = check_holds(output, noisy.outline, dtype)
    given, learned = read_noise(noise, noisy.outline), open_prior(prior)
    samples = Samples.survey(noisy, Marks())
    level = samples.settle(given)

    def clean(data: Any, noise: Any, progress: Any) -> list[Any]:
        return [
            fewlux.denoise(
                data,
                method=method,
                effort=effort,
                noise=noise,
                axes=result.axes,
                dtype=dtype,
                prior=learned,
                threads=threads,
                device=device,
                seed=seed,
                progress=progress,
            )
        ]

    with progress_bar("denoising") as progress:
        results = run_windows(clean, (noisy, level), samples.windows, progress)
        write_blocks({output: result}, bridged(results, len(result.array)))
    assumed = describe_noise(noise, level), f"method {method}, effort {effort}"
    closing_line(output, started, describe(output, result), *assumed)
