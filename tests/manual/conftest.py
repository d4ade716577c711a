"""Small stand-ins for the files that the manual's examples name."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.linalg
from skimage.data import astronaut

import fewlux

PHOTO = np.maximum(astronaut()[80:176:2, 160:288:2], 1)
GREY = PHOTO[..., 1]
CLIP = np.array([np.roll(PHOTO[:24, :32], step, 1) for step in range(8)])
VIEWS = np.array([np.roll(CLIP[:5, :12, :12], step, 1) for step in range(5)])


def random(*shape):
    return np.random.default_rng(0).random(shape)


def marks(*shape):
    return np.uint8(255) * (random(*shape) < 0.4)


def written(array, axes=None):
    return lambda name: fewlux.write(name, array, axes=axes)


def several(array, axes, *names):
    def make(pattern):
        folder = Path(pattern.split("/")[0])
        folder.mkdir(exist_ok=True)
        for name in names:
            fewlux.write(folder / name, array, axes=axes)

    return make


def matlab(**arrays):
    return lambda name: scipy.io.savemat(name, arrays)


def table(rows, header=""):
    return lambda name: np.savetxt(name, rows, "%g", ",", header=header, comments="")


def render(name):
    counts, albedo = marks(*GREY.shape)[..., None] / 255, PHOTO / 255
    layers = {
        "Combined": "RGB",
        "Debug Sample Count": "X",
        "Denoising Albedo": "RGB",
        "Denoising Normal": "XYZ",
    }
    names = tuple(f"ViewLayer.{layer}.{letter}" for layer, letters in layers.items() for letter in letters)
    planes = np.dstack([albedo * 3 * counts, counts, albedo, albedo - 0.5]).astype(np.float32)
    fewlux.write(name, planes, axes="yxc", metadata=fewlux.io.Metadata(channel_names=names))


def paired_hadamard(name):
    rows = np.arange(0, 128 * 128, 16)
    readings = fewlux.sensing.HadamardRows((128, 128), rows).forward(astronaut()[:128, 160:288, 1] / 255)
    scipy.io.savemat(name, {"y": np.c_[readings, -readings].reshape(-1, 1), "order": rows + 1})


PATTERNS, BLOCK = np.sign(random(400, 64 * 64) - 0.5), scipy.linalg.orth(random(1089, 109)).T
POINTS = random(900, 3) * [63, 47, 255]
MAKERS = {
    **dict.fromkeys(["photo.png", "small.png", "shaken.png", "extra.png", "blurred.tif"], written(PHOTO)),
    **dict.fromkeys(
        ["scan.tif", "slide.tif", "cells.ome.zarr", "map.zarr"], written(GREY * (marks(48, 64) > 0))
    ),
    **dict.fromkeys(["mask.png", "mask.tif"], written(marks(*GREY.shape))),
    **dict.fromkeys(["clip.mkv", "night.mp4", "long.mkv"], written(CLIP, "tyxc")),
    **dict.fromkeys(["views/", "scene1/", "scene2/"], written(VIEWS, "uvyxc")),
    **dict.fromkeys(["photos/", "drawings/", "examples/"], several(PHOTO[:24, :24], "yxc", "a.png")),
    "train": several(PHOTO[:32, :32], "yxc", "a.png"),
    "noisy.exr": written(np.float32(PHOTO / 255 + random(*PHOTO.shape) / 9)),
    "nuclei.tif": lambda name: shutil.copy(Path(__file__).parents[2] / "docs" / "data" / name, name),
    "render.exr": render,
    "psf.png": written(np.uint8(np.outer([1, 2, 1], [1, 2, 1]))),
    "masks/": written(marks(*CLIP.shape[:3]), "tyx"),
    "known.npy": lambda name: np.save(name, marks(*VIEWS.shape[:4])),
    "stack.tif": written(CLIP[..., 0] * (marks(*CLIP.shape[:3]) > 0), "zyx"),
    "cube.npy": lambda name: np.save(name, np.moveaxis(CLIP[..., 0], 0, -1)),
    "shots/*.exr": several(np.float32(PHOTO / 255), "yxc", "a.exr", "b.exr"),
    "scans/*.tif": several(GREY, "yx", "a.tif", "b.tif"),
    "masks/{name}.png": several(marks(*GREY.shape), "yx", "a.png", "b.png"),
    "clips/*.mkv": several(CLIP[:4, :12, :12], "tyxc", "a.mkv", "b.mkv"),
    "patterns.npy": lambda name: np.save(name, PATTERNS),
    "readings.csv": table(PATTERNS @ np.tri(64).ravel()),
    "run.mat": paired_hadamard,
    "cameraman_cs_meas_0_10.mat": matlab(readings=random(404, 1) * BLOCK.sum(axis=1)),
    "phi_0_10_1089.mat": matlab(phi=BLOCK),
    "positions.csv": table(np.c_[divmod(np.arange(404), 36)]),
    "traffic.mat": matlab(
        meas=(random(24, 32, 8) * CLIP[..., 0].transpose(1, 2, 0)).sum(2), mask=random(24, 32, 8)
    ),
    "scene.mat": matlab(meas=random(24, 38), mask=random(24, 32)),
    "samples.csv": table(POINTS, "x,y,value"),
}


@pytest.fixture
def provide():
    """Makes those of some names, or of ``FILE:VARIABLE``, that have a stand-in and do not exist yet."""

    def make(names):
        for name in {name.split(":")[0] for name in names} & MAKERS.keys():
            if not Path(name).exists():
                MAKERS[name](name)

    return make
