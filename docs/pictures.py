"""Draws the manual's pictures by running its examples: python docs/pictures.py [NAME ...]"""

import re
import shutil
import sys
from contextlib import chdir
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.restoration import richardson_lucy

import fewlux
from fewlux import pipeline

DOCS = Path(__file__).resolve().parent


def examples(page, count=1):
    """The variables that a page's first blocks of Python leave."""
    names = {}
    with TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(DOCS / "data", folder, dirs_exist_ok=True)
        for block in islice(re.finditer(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL), count):
            exec(block[1], names)
    return names


def draw(name, panels):
    """The first panel sets the grey scale of all."""
    width = 10 / len(panels)
    figure, axes = plt.subplots(1, len(panels), figsize=(10, width + 0.3), layout="constrained")
    low, high = np.quantile(next(iter(panels.values())), [0, 0.995])
    for each, (title, image) in zip(axes, panels.items(), strict=True):
        each.imshow(image, "gray", vmin=low, vmax=high, interpolation="nearest")
        each.set(title=title, xticks=[], yticks=[])
    figure.savefig(DOCS / "images" / f"{name}.png", dpi=90)


def scored(truth, panels):
    return {f"{title}, {fewlux.compare(truth, each).psnr:.1f} dB": each for title, each in panels.items()}


def crystal():
    names = examples("scans.md")
    truth, visited = names["crystal"], names["visited"]
    linear = fewlux.inpaint(truth, visited, method="delaunay")
    draw(
        "crystal",
        {
            "simulated crystal": truth,
            "5 % of its pixels": truth * visited,
            "interpolated": linear,
            "fewlux": names["result"].image,
        },
    )


def noise():
    names = examples("noise.md")
    raw, clean = names["stack"].array[2] * 1.0, names["result"].image[2]
    mid_grey = np.quantile(raw, [0, 0.995]).mean()
    removed = 3 * (raw - clean) + mid_grey
    draw("noise", {"one slice of a real stack": raw, "fewlux": clean, "what was removed, times 3": removed})


def camera():
    names = examples("compressive.md")
    results = {
        "inverse transform": fewlux.recover(names["taken"], method="zero-filled"),
        "total variation": fewlux.recover(names["taken"], method="tv"),
        "fewlux": names["rebuilt"],
    }
    draw("camera", {"scene": names["image"], **scored(names["image"], results)})


def one_of_many(name, noun, truth, known, result):
    alone = fewlux.inpaint(truth, known)
    results = scored(truth, {"rebuilt alone": alone, "with the others": result})
    draw(name, {f"one {noun}": truth, "its known pixels": truth * known[..., None], **results})


def video():
    names = examples("video.md", 2)
    one_of_many("video", "frame", *(names[each][4] for each in ("clip", "seen", "frames")))
    one_of_many("lightfield", "view", *(names[each][2, 2] for each in ("views", "sampled", "field")))


def deblurred(name, truth, psf, blurred, result):
    """Richardson-Lucy gets mirrored borders, and its best number of iterations."""
    padded = np.pad(np.maximum(blurred, 0.0), 24, "symmetric")
    tries = (richardson_lucy(padded, psf, count, clip=False)[24:-24, 24:-24] for count in range(5, 125, 5))
    best = min(tries, key=lambda each: np.std(each - truth))
    results = {"blurred": blurred, "Richardson-Lucy": best, "fewlux": result}
    draw(name, {"truth": truth, **scored(truth, results)})


def deconvolution():
    names = examples("deconvolution.md", 2)
    gaussian = gaussian_filter(np.pad([[1.0]], 6), 1.5)
    deblurred("deconvolution", names["tissue"], gaussian, names["blurred"], names["sharp"])
    deblurred("shake", *(names[each] for each in ("scene", "psf", "shaken", "steady")))


def upscaling():
    names = examples("upscaling.md")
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
    names = examples("renders.md")
    shown = {"converged": "light", "half of the pixels, 16 paths": "render", "fewlux": "full"}
    draw("render", {title: (names[name] / (1 + names[name])) ** (1 / 2.2) for title, name in shown.items()})


def demo():
    with TemporaryDirectory() as folder:
        pipeline.demo(folder)
        Image.open(Path(folder, "comparison.png")).convert("RGB").save(
            DOCS / "images" / "demo.jpg", quality=70
        )


if __name__ == "__main__":
    for picture in (crystal, noise, camera, video, deconvolution, upscaling, render, demo):
        if picture.__name__ in sys.argv[1:] or not sys.argv[1:]:
            picture()
