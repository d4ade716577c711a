"""A first reconstruction, from a photograph that comes with scikit-image."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

import fewlux
from fewlux import io
from fewlux.core.cleanup import unbroken
from fewlux.core.files import FilePath
from fewlux.core.job import Progress
from fewlux.io.viewing.preview import Display, side_by_side
from fewlux.pipeline.guards import check_outputs, guarding, results_folder
from fewlux.pipeline.options import TaskOptions
from fewlux.pipeline.outcomes import Written

RATE = 0.2
NAMES = ("original.png", "known.png", "samples.png", "result.png", "comparison.png")
# The checksums of what the demo wrote: it replaces those files, and no others.
RECEIPT = ".fewlux-demo"


def demo(
    folder: FilePath = "fewlux-demo",
    *,
    force: bool = False,
    progress: Progress | None = None,
    **options: Unpack[TaskOptions],
) -> Written:
    """Rebuild a photograph from 20 % of its pixels, as ``fewlux demo`` does.

    Parameters
    ----------
    folder : path
        Where to leave the original, the mask, the samples, the result, and a picture that compares them.
    force : bool
        Replace files of those names that an earlier demo did not write.
    progress, **options
        As for `inpaint_file`.

    Returns
    -------
    Written
        The path of the comparison, and the score.

    Examples
    --------
    >>> from fewlux import pipeline
    >>> print(pipeline.demo())  # doctest: +SKIP
    """
    from skimage.data import astronaut

    paths, receipt = [Path(folder, name) for name in NAMES], Path(folder, RECEIPT)
    earlier = receipt.read_text(errors="replace").split() if receipt.exists() else []
    ours = [path for path in paths if path.is_file() and _checksum(path) in earlier]
    others = [path for path in paths if path not in ours]
    with results_folder(folder), guarding(others, (), force, options.get("threads")) as written:
        check_outputs(ours, (), force=True)
        original = astronaut()
        known = np.random.default_rng(0).random(original.shape[:2]) < RATE
        samples = original * known[..., np.newaxis]
        result = np.asarray(fewlux.inpaint(samples, known, progress=progress, **options))
        score = fewlux.compare(original, result)

        panels = {
            "original": original,
            f"{100 * RATE:g} % of its pixels": samples,
            f"rebuilt: {score}": result,
        }
        display = Display.of(io.Picture(original))
        comparison = side_by_side([(caption, display.render(panel)) for caption, panel in panels.items()])
        for path, image in zip(paths, (original, known, samples, result, comparison), strict=True):
            with unbroken, receipt.open("a") as file:
                io.write(path, image)
                print(_checksum(path), file=file)
        facts = {
            "samples": f"rebuilt from {100 * RATE:g} % of the pixels, with its parts beside it",
            "method": f"method {options.get('method', 'auto')}, effort {options.get('effort', 'balanced')}",
            "score": str(score),
        }
        return replace(written(facts), paths=(str(paths[-1]),))


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
