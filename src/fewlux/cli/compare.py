"""``fewlux compare``."""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import fewlux
from fewlux.cli import options
from fewlux.cli.inputs import naming
from fewlux.cli.outputs import check_outputs


def compare(
    reference: Annotated[str, Argument(metavar="REFERENCE", help="The true image, video or light field.")],
    files: Annotated[list[str], Argument(metavar="FILES...", help="The images to score.")],
    data_range: Annotated[
        float | None,
        Option(metavar="R", help="The peak: by default 255, 65535, or the range of the reference's values."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
    picture: Annotated[
        str | None,
        Option(metavar="FILE.png", help="Also draw them side by side, or as strips of frames or views."),
    ] = None,
    axes: options.Axes = None,
    force: options.Force = False,
) -> None:
    """Score images against a reference: PSNR and SSIM."""
    from fewlux.io.preview import Sheet

    check_outputs([picture], (reference, *files), force=force)
    truth = fewlux.read(reference, axes=axes)
    if picture is not None:
        fewlux.io.check_writable(picture, (1, 1, 3), "uint8")
        sheet = Sheet(truth)
        sheet.add(f"{Path(reference).name}\nreference", truth)
    scores = []
    for path in files:
        other = fewlux.io.open_source(path, axes=axes, across=truth.outer_axes).read()
        with naming(path):
            other = replace(other, array=other.in_order_of(truth.named_axes), axes=truth.axes)
            score = fewlux.compare(truth.array, other.array, data_range=data_range, axes=truth.axes)
        scores.append((path, score))
        if picture is not None:
            sheet.add(f"{Path(path).name}\n{score}", other)
    if picture is not None:
        fewlux.write(picture, sheet.draw())

    if as_json:
        # JSON has no infinity, so identical images get null.
        results = [
            {"file": path, "psnr": score.psnr if math.isfinite(score.psnr) else None, "ssim": score.ssim}
            for path, score in scores
        ]
        print(json.dumps({"reference": reference, "data_range": score.data_range, "results": results}))
        return
    for path, score in scores:
        print(f"{path}: {score}")
    print(f"against {reference}, with a data range of {score.data_range:g}")
