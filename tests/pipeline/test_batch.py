"""`process_files`, from Python."""

from pathlib import Path

import numpy as np
import tifffile
from numpy.testing import assert_array_equal

import fewlux
from fewlux import pipeline


def test_each_input_has_an_outcome_and_a_failure_stops_nothing(grey, sampled):
    known, seen = sampled(grey.shape, 0.3), []
    for name, mask in (("a", known), ("c", ~known)):
        fewlux.write(f"{name}.png", grey)
        fewlux.write(f"{name}-mask.png", mask)
    sources = [Path(f"{name}.png") for name in "abc"]
    options = {"known": Path("{name}-mask.png"), "method": "delaunay", "on_done": seen.append}
    outcomes = pipeline.process_files(pipeline.inpaint_file, sources, Path("out"), **options)
    assert outcomes == seen
    assert list(map(type, outcomes)) == [pipeline.Written, pipeline.Failure, pipeline.Written]
    assert str(outcomes[1]).startswith("cannot read b.png")
    assert_array_equal(fewlux.read("out/c.png").array, fewlux.inpaint(grey, ~known, method="delaunay"))


def test_images_of_one_file_get_names_of_their_own(grey):
    with tifffile.TiffWriter("both.tif") as file:
        file.write(grey[:20, :20])
        file.write(grey[:20, :30].astype(np.uint16))
    pipeline.process_files(
        pipeline.upscale_file, ["both.tif:1", "both.tif:2"], "out", scale=2, method="bicubic"
    )
    assert [tifffile.imread(f"out/both-{number}.tif").shape for number in (1, 2)] == [(40, 40), (40, 60)]
