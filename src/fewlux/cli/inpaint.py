"""``fewlux inpaint``."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import fewlux
from fewlux.cli import options
from fewlux.cli.inputs import describe_noise, naming, read_noise
from fewlux.cli.outputs import check_holds, check_outputs, describe, require_extension
from fewlux.cli.terminal import closing_line, progress_bar
from fewlux.core.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from fewlux.cli.assessment import Assessment
    from fewlux.cli.samples import Samples
    from fewlux.io import Picture, Source


def inpaint(
    source: options.Input,
    output: options.Output,
    known: Annotated[
        str | None, Option(metavar="MASK", help="An image, video, stack or folder, white where known.")
    ] = None,
    missing: Annotated[str | None, Option(metavar="MASK", help="The same, white where missing.")] = None,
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
    """Fill in the missing pixels of an image, video, volume or light field.

    NaN and infinity are always missing. Samples are taken as exact unless --noise is given.
    """
    from fewlux.cli.assessment import Assessment
    from fewlux.cli.gaps import bridged
    from fewlux.cli.streaming import run_windows, write_blocks
    from fewlux.tasks.load import open_prior

    started = time.perf_counter()
    if sum(marker is not None for marker in (known, missing, missing_value)) > 1:
        raise InputError("give only one of --known, --missing and --missing-value")
    if stride is not None and method.lower() != "subspace":
        raise InputError("--stride needs --method subspace")
    if report is not None:
        require_extension(report, "the report", ".html", ".htm")
    check_outputs((output, uncertainty, report), (source, known, missing, noise, prior), force=force)
    data = fewlux.io.open_source(source, axes=axes)
    result = check_holds(output, data.outline, dtype)
    outputs = {output: result}
    if uncertainty is not None:
        geometry = replace(result, metadata=result.metadata.geometry())
        outputs[uncertainty] = check_holds(uncertainty, geometry, "float32")
    samples = _marked(data, known, missing, missing_value)
    level, assessment = samples.settle(read_noise(noise, result)), Assessment(result)
    rebuild = partial(
        fewlux.inpaint,
        method=method if stride is None else fewlux.methods.Subspace(stride=stride),
        effort=effort,
        axes=result.axes,
        dtype=dtype,
        prior=open_prior(prior),
        threads=threads,
        device=device,
        seed=seed,
    )
    work = partial(_fill, rebuild, samples, result, assessment if uncertainty or report else None)
    with progress_bar("inpainting") as progress:
        results = run_windows(work, (data, samples.marks.mask, level), samples.windows, progress)
        if report is not None:
            results = assessment.watching(results, samples.windows[len(samples.windows) // 2])
        write_blocks(outputs, bridged(results, len(result.array)))

    facts = {
        "image": describe(output, result),
        "samples": f"{_percent(samples.share)} % known",
        "noise": describe_noise(noise, level),
        "method": f"method {method}, effort {effort}" + (f", stride {stride}" if stride else ""),
    }
    if report is not None:
        given = {"known": known, "missing": missing, "missing value": missing_value, "prior": prior}
        chosen = {"method": method, "effort": effort, "stride": stride, "seed": seed}
        assessment.write_report(report, source, {"input": source, "output": output} | given | facts | chosen)
    written, estimate = ", ".join(filter(None, (output, uncertainty, report))), assessment.estimated_psnr
    closing_line(written, started, *facts.values(), f"estimated PSNR {estimate:.1f} dB" if estimate else "")


def _marked(data: "Source", known: str | None, missing: str | None, value: float | None) -> "Samples":
    from fewlux.cli.maps import open_map
    from fewlux.cli.samples import Marks, Samples

    path = missing if known is None else known
    marks = Marks(None if path is None else open_map(path, data.outline), known is not None, value)
    with nullcontext() if path is None else naming(path):
        samples = Samples.survey(data, marks)
    if samples.share == 1:
        cause = "mark what is with --known, --missing, --missing-value or NaN"
        if value is not None:
            cause = f"no pixel has the --missing-value {value:g} in all its channels"
        raise InputError(f"nothing is missing: {cause}")
    return samples


def _fill(
    rebuild: Callable[..., Any],
    samples: "Samples",
    result: "Picture",
    assessment: "Assessment | None",
    data: "np.ndarray",
    mask: "np.ndarray | None",
    noise: Any,
    progress: Any,
) -> list["np.ndarray"]:
    """One window's image; and for an `assessment`, its uncertainty, samples and mask."""
    import numpy as np

    from fewlux.core.numbers import cast

    known = samples.known(data, mask)
    if known.all() and noise is None:
        outcome: Any = fewlux.Result(
            cast(data, result.array.dtype), 0, np.zeros(data.shape, "float32"), np.inf
        )
    else:
        if known.all():
            # A complete window is cleaned by the same method as its neighbours, which needs a hole to fill.
            known.flat[0] = False
        outcome = rebuild(data, known, noise=noise, progress=progress, full_output=assessment is not None)
    if assessment is None:
        return [outcome.image if isinstance(outcome, fewlux.Result) else outcome]
    assessment.add(outcome.image, outcome.estimated_psnr)
    return [outcome.image, outcome.uncertainty, data, known]


def _percent(share: float) -> str:
    """A share with enough digits that a little is not 0 and nearly all is not 100."""
    texts = (f"{100 * share:.{digits}f}" for digits in range(1, 12))
    return next((text for text in texts if 0 < float(text) < 100), f"{100 * share:g}")
