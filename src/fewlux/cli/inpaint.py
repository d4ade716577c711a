"""``fewlux inpaint``."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import fewlux
from fewlux.cli import options
from fewlux.cli.inputs import describe_noise, read_map, read_noise
from fewlux.cli.outputs import check_holds, check_outputs, describe, require_extension
from fewlux.cli.terminal import closing_line, progress_bar
from fewlux.core.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from fewlux.io import Picture


def inpaint(
    source: options.Input,
    output: options.Output,
    known: Annotated[str | None, Option(metavar="MASK", help="An image that is white where known.")] = None,
    missing: Annotated[
        str | None, Option(metavar="MASK", help="An image that is white where missing.")
    ] = None,
    missing_value: Annotated[
        float | None, Option(metavar="V", help="A pixel is missing where all its channels equal this.")
    ] = None,
    uncertainty: Annotated[
        str | None, Option(metavar="FILE", help="Also write each value's standard deviation, as float32.")
    ] = None,
    report: Annotated[
        str | None, Option(metavar="FILE.html", help="Also write a page that shows the result.")
    ] = None,
    method: options.Method = "auto",
    effort: options.Effort = "balanced",
    stride: Annotated[
        int | None, Option(metavar="N", help="The step between patches, for --method subspace.")
    ] = None,
    noise: options.Noise = None,
    axes: options.Axes = None,
    dtype: options.Dtype = None,
    prior: options.Prior = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    seed: options.Seed = 0,
    force: options.Force = False,
) -> None:
    """Fill in the missing pixels of an image.

    NaN and infinity are always missing. Samples are taken as exact unless --noise is given.
    """
    from fewlux.core.axes import from_planes

    started = time.perf_counter()
    if sum(marker is not None for marker in (known, missing, missing_value)) > 1:
        raise InputError("give only one of --known, --missing and --missing-value")
    if stride is not None and method.lower() != "subspace":
        raise InputError("--stride needs --method subspace")
    if report is not None:
        require_extension(report, "the report", ".html", ".htm")
    check_outputs((output, uncertainty, report), (source, known, missing, noise, prior), force=force)
    samples = fewlux.read(source, axes=axes)
    check_holds(output, samples, dtype)
    geometry = replace(samples, metadata=samples.metadata.geometry())
    if uncertainty is not None:
        check_holds(uncertainty, geometry, "float32")
    planes = _known_planes(samples, known, missing, missing_value)
    mask, level = from_planes(planes, samples.named_axes), read_noise(noise, samples)
    if isinstance(level, str) and level == "auto":
        # Estimated here, so that the closing line can give the level.
        level = fewlux.estimate_noise(samples.array, mask, axes=samples.named_axes)
    full_output = uncertainty is not None or report is not None

    with progress_bar("inpainting") as progress:
        outcome: Any = fewlux.inpaint(
            samples.array,
            mask,
            method=method if stride is None else fewlux.methods.Subspace(stride=stride),
            effort=effort,
            noise=level,
            axes=samples.named_axes,
            dtype=dtype,
            prior=prior,
            threads=threads,
            device=device,
            seed=seed,
            progress=progress,
            full_output=full_output,
        )
    result = replace(samples, array=outcome.image if full_output else outcome)
    fewlux.write(output, result)

    facts = {
        "image": describe(output, result),
        "samples": f"{_percent(planes.mean())} % known",
        "noise": describe_noise(noise, level),
        "method": f"method {method}, effort {effort}" + (f", stride {stride}" if stride else ""),
    }
    estimate = None
    if full_output:
        deviations, estimate = replace(geometry, array=outcome.uncertainty), outcome.estimated_psnr
    if uncertainty is not None:
        fewlux.write(uncertainty, deviations)
    if report is not None:
        from fewlux.io.report import write_report

        given = {"known": known, "missing": missing, "missing value": missing_value, "prior": prior}
        settings = {"input": source, "output": output, **given, **facts, "seed": seed}
        write_report(
            report,
            title=source,
            samples=samples,
            known=planes.transpose(1, 2, 0),
            result=result,
            uncertainty=deviations,
            estimated_psnr=estimate,
            settings={name: value for name, value in settings.items() if value is not None},
        )
    written = ", ".join(filter(None, (output, uncertainty, report)))
    closing_line(written, started, *facts.values(), f"estimated PSNR {estimate:.1f} dB" if estimate else "")


def _known_planes(
    samples: "Picture", known: str | None, missing: str | None, missing_value: float | None
) -> "np.ndarray":
    from fewlux.tasks.masks import known_planes

    marked, unmarked = (None if path is None else read_map(path, samples) for path in (known, missing))
    if missing_value is not None:
        unmarked = _pixels_equal_to(missing_value, samples)
    return known_planes(samples.array, marked, unmarked, samples.named_axes)


def _pixels_equal_to(value: float, samples: "Picture") -> "np.ndarray":
    import numpy as np

    axes = samples.named_axes
    with np.errstate(over="ignore"):
        equal = np.isnan(samples.array) if np.isnan(value) else samples.array == value
    pixels = equal.all(axis=axes.index("c")) if "c" in axes else equal
    if not pixels.any() and np.isfinite(samples.array).all():
        raise InputError(
            f"nothing is missing: no pixel has the --missing-value {value:g} in all its channels"
        )
    return pixels


def _percent(share: float) -> str:
    """A share with enough digits that a little is not 0 and nearly all is not 100."""
    texts = (f"{100 * share:.{digits}f}" for digits in range(1, 12))
    return next((text for text in texts if 0 < float(text) < 100), f"{100 * share:g}")
