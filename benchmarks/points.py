"""Samples between pixels, beside snapping to pixels and SciPy's `griddata`. Run it on an idle machine."""

import numpy as np
from harness import images, main, psnr, table, timed
from scipy.interpolate import griddata
from scipy.ndimage import gaussian_filter, map_coordinates

import fewlux
from fewlux.tasks.positions import Bins, ImageGrid

# The scene is a photograph seen through a spot of this width; the image has every second pixel of it.
SPOT = 0.8
SCANS = (
    ("random", 0.05),
    ("random", 0.2),
    ("random", 0.5),
    ("random", 2),
    ("spiral", 0.25),
    ("Lissajous", 0.25),
)


def path(kind, rate, shape):
    """Rows and columns, `rate` of them for each pixel."""
    count, sides = int(rate * np.prod(shape)), np.subtract(shape, 1)
    if kind == "random":
        return np.random.default_rng(0).uniform(0, sides, (count, 2))
    if kind == "spiral":
        # At a steady speed, out to the corners, with samples twice as close as its turns.
        radius = np.sqrt(np.arange(0, np.hypot(*sides) ** 2 / 4, 1 / np.pi / rate))
        angle = 2 * np.pi * radius / np.sqrt(2 / rate)
        places = sides / 2 + radius[:, None] * np.column_stack([np.sin(angle), np.cos(angle)])
        return places[((places >= 0) & (places <= sides)).all(axis=1)]
    turn, lobes = np.linspace(0, 2 * np.pi, count, endpoint=False), int(count**0.5 / 2)
    return sides / 2 * (1 + np.column_stack([np.sin(lobes * turn), np.sin((lobes + 1) * turn + 0.3)]))


def interpolated(kind):
    def rebuild(positions, values, shape):
        pixels = np.moveaxis(np.indices(shape), 0, -1)
        image = griddata(positions, values, pixels, kind)
        outside = np.isnan(image[..., 0])
        image[outside] = griddata(positions, values, pixels[outside], "nearest")
        return image

    return rebuild


def snapped(positions, values, shape):
    return fewlux.inpaint(Bins.of(ImageGrid(shape), positions, values).image())


def ours(effort):
    return lambda *samples: fewlux.inpaint_points(*samples, effort=effort)


TOOLS = {
    "`griddata`, linear": interpolated("linear"),
    "`griddata`, cubic": interpolated("cubic"),
    "snapped, then `inpaint`": snapped,
    **{f"`inpaint_points`, {effort}": ours(effort) for effort in ("fast", "balanced")},
}


def scans(count):
    """For each scan, each of `count` scenes' true image and samples."""
    scenes = [gaussian_filter(image.astype(float), SPOT, axes=(0, 1)) for image in images("kodak").values()]
    for kind, rate in SCANS:
        cases = []
        for scene in scenes[:count]:
            truth = scene[::2, ::2]
            positions = path(kind, rate, truth.shape[:2])
            values = [
                map_coordinates(plane, 2 * positions.T, mode="reflect") for plane in np.moveaxis(scene, 2, 0)
            ]
            cases.append((truth, (positions, np.transpose(values), truth.shape[:2])))
        yield f"{kind}, {rate:g}", cases


def points():
    rows = [
        [
            name,
            *(
                float(np.mean([psnr(truth, tool(*samples)) for truth, samples in cases]))
                for tool in TOOLS.values()
            ),
        ]
        for name, cases in scans(24)
    ]
    return table(["scan, samples a pixel", *TOOLS], rows)


def points_speed():
    rows = [
        [name, *(min(timed(tool, *samples)[1] for _ in range(2)) for tool in TOOLS.values())]
        for name, ((_, samples),) in scans(1)
        if name.startswith("random")
    ]
    return table(["seconds for `kodim01`", *TOOLS], rows)


if __name__ == "__main__":
    main(points, points_speed)
