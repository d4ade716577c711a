"""The simulated microscope."""

import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_example_gains_from_choosing_its_samples(tmp_path):
    scores = runpy.run_path(str(ROOT / "examples" / "microscope.py"))["main"](tmp_path, side=64)
    assert scores["adaptive"] > scores["even"] > scores["random"] > 25
    assert (tmp_path / "adaptive.png").exists()
