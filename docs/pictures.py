"""Draws the pictures that follow the manual's examples, by running those examples: python docs/pictures.py"""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.ndimage import gaussian_filter

import fewlux

DOCS = Path(__file__).parent


def first_example(page):
    """The variables that a page's first block of Python leaves."""
    names = {}
    exec(re.search(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1], names)
    return names


def draw(name, panels):
    """The first panel sets the grey scale of all."""
    figure, axes = plt.subplots(1, len(panels), figsize=(2.5 * len(panels), 2.8), layout="constrained")
    low, high = np.quantile(next(iter(panels.values())), [0, 0.995])
    for each, (title, image) in zip(axes, panels.items(), strict=True):
        each.imshow(image, "gray", vmin=low, vmax=high, interpolation="nearest")
        each.set(title=title, xticks=[], yticks=[])
    figure.savefig(DOCS / "images" / f"{name}.png", dpi=90)


def crystal():
    names = first_example("scans.md")
    truth, visited = names["crystal"], names["visited"]
    linear = fewlux.inpaint(truth, visited, method="delaunay")
    draw(
        "crystal",
        {
            "crystal": truth,
            "5 % of its pixels": truth * visited,
            "interpolated": linear,
            "fewlux": names["result"].image,
        },
    )


def noise():
    names = first_example("noise.md")
    truth, raw = 8 * names["light"] + 400, names["raw"] * 1.0
    blur = min(
        (gaussian_filter(raw, width) for width in (0.5, 0.7, 1, 1.5, 2)),
        key=lambda each: np.std(each - truth),
    )
    draw("noise", {"light": truth, "one frame": raw, "the best blur": blur, "fewlux": names["result"].image})


def upscaling():
    names = first_example("upscaling.md")
    cubic = fewlux.upscale(names["small"], 2, align="corner", method="bicubic")
    draw(
        "upscaling",
        {
            "original": names["image"],
            "blurred and halved": names["small"],
            "bicubic": cubic,
            "fewlux": names["large"],
        },
    )


def render():
    names = first_example("renders.md")
    shown = {"converged": "light", "half of the pixels, 16 paths": "render", "fewlux": "full"}
    draw("render", {title: (names[name] / (1 + names[name])) ** (1 / 2.2) for title, name in shown.items()})


if __name__ == "__main__":
    for picture in (crystal, noise, upscaling, render):
        picture()
