"""Peak memory of `fewlux inpaint` on a long clip of 1280x720, which should not grow with its length.

    python benchmarks/long_video.py

FEWLUX_FRAMES (``48,300``) and FEWLUX_EFFORT (``fast``) choose the lengths and the effort.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
from harness import main, peak_memory, table
from skimage.data import rocket
from skimage.transform import resize

from fewlux.io import outline_of, writing

LENGTHS = [int(count) for count in os.environ.get("FEWLUX_FRAMES", "48,300").split(",")]
EFFORT = os.environ.get("FEWLUX_EFFORT", "fast")
HEIGHT, WIDTH, RATE = 720, 1280, 0.6


def write_pan(folder, count):
    """A pan over a photograph as clip.mkv, and a new mask for each frame as known.mkv."""
    scene = resize(rocket(), (HEIGHT, WIDTH), preserve_range=True).round().astype(np.uint8)
    random = np.random.default_rng(0)
    with (
        writing(folder / "clip.mkv", outline_of((count, *scene.shape), "uint8", "tyxc")) as put_frame,
        writing(folder / "known.mkv", outline_of((count, HEIGHT, WIDTH), bool, "tyx")) as put_mask,
    ):
        for index in range(count):
            put_frame(np.roll(scene, index, axis=1)[np.newaxis])
            put_mask(random.random((1, HEIGHT, WIDTH)) < RATE)


def long_video():
    rows = []
    for count in LENGTHS:
        with tempfile.TemporaryDirectory() as name:
            write_pan(Path(name), count)
            line = ["inpaint", f"{name}/clip.mkv", "--known", f"{name}/known.mkv", "-o", f"{name}/out.mkv"]
            line += ["--effort", EFFORT]
            gigabytes, seconds = peak_memory(f"from fewlux.cli import main\nassert main({line!r}) == 0")
        rows.append([count, gigabytes, seconds / count])
    return table(["frames", "peak memory, GB", "seconds a frame"], rows)


if __name__ == "__main__":
    main(long_video)
