"""``fewlux denoise``."""

import time
from dataclasses import replace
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
    """Remove noise from an image."""
    started = time.perf_counter()
    check_outputs([output], (source, noise, prior), force=force)
    noisy = fewlux.read(source, axes=axes)
    check_holds(output, noisy, dtype)
    level = read_noise(noise, noisy)
    with progress_bar("denoising") as progress:
        outcome: Any = fewlux.denoise(
            noisy.array,
            method=method,
            effort=effort,
            noise=level,
            axes=noisy.named_axes,
            dtype=dtype,
            prior=prior,
            threads=threads,
            device=device,
            seed=seed,
            progress=progress,
            full_output=True,
        )
    result = replace(noisy, array=outcome.image)
    fewlux.write(output, result)
    assumed = describe_noise(noise, outcome.noise), f"method {method}, effort {effort}"
    closing_line(output, started, describe(output, result), *assumed)
