"""Renders beside Open Image Denoise, on the Mitsuba example's scenes and a box with a chequered floor."""

import sys
from functools import partial

import mitsuba as mi
import numpy as np
import oidn
from choosing import tone_mapped
from harness import CACHE, ROOT, main, psnr, table, timed
from scipy.signal.windows import blackmanharris

import fewlux

sys.path.append(str(ROOT / "examples"))
from render import every_pixel, random_pixels, suggested_pixels
from scenes import SCENES, cornell, matte
from tracing import Tracer

SIDE, CONVERGED, REFERENCE_SEED = 256, 4096, 1000
TOLERANCE = 0.04
# The table by paths has smaller pictures, whose references are traced with this many subpixels each way.
SMALL, SUBPIXELS = 128, 4


def chequered(side):
    box = cornell(side)
    squares = {"type": "checkerboard", "to_uv": mi.ScalarTransform3f().scale([6, 6])}
    box["floor"]["bsdf"] = matte(squares | {"color0": 0.8, "color1": 0.1})
    return box


ALL_SCENES = SCENES | {"chequered": chequered}


def reference(name, side=SIDE, paths=CONVERGED):
    """The converged render, kept between runs."""
    path = CACHE / f"{name}-{side}-{paths}.npy"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        np.save(path, every_pixel(Tracer(ALL_SCENES[name](side), REFERENCE_SEED), paths).image)
    return np.load(path)


def gathered(subpixels, pixel_filter):
    """The weighted mean of the subpixels round each pixel. Blackman-Harris is three pixels wide."""
    distances = np.abs(np.arange(SMALL)[:, None] + 0.5 - (np.arange(SMALL * SUBPIXELS) + 0.5) / SUBPIXELS)
    taps = {
        "box": distances < 0.5,
        "gaussian": (np.exp(-2 * distances**2) - np.exp(-8)).clip(0),
        "blackman-harris": np.interp(distances, np.linspace(-1.5, 1.5, 301), blackmanharris(301)),
    }[pixel_filter]
    taps = taps / taps.sum(axis=1, keepdims=True)
    return np.einsum("yi,ijc,xj->yxc", taps, subpixels, taps, optimize=True).astype(np.float32)


def rendered(name, pixel_filter, paths, seed=0):
    """Mitsuba has no Blackman-Harris filter, so that one gathers paths through random subpixels."""
    if pixel_filter == "blackman-harris":
        fine = every_pixel(Tracer(ALL_SCENES[name](SMALL * SUBPIXELS), seed), 1).image
        order = np.random.default_rng(seed).random((SMALL, SMALL, SUBPIXELS**2)).argsort() < paths
        taken = order.reshape(SMALL, SMALL, SUBPIXELS, -1).swapaxes(1, 2).reshape(*fine.shape[:2], 1)
        return gathered(fine * taken, pixel_filter) / gathered(taken, pixel_filter)
    description = ALL_SCENES[name](SMALL)
    description["sensor"]["film"]["rfilter"] = {"type": pixel_filter}
    return np.array(mi.render(mi.load_dict(description), spp=paths, seed=seed))


def truth_and_guides(name, pixel_filter):
    side = SMALL * SUBPIXELS
    layers = reference(name, side, CONVERGED // SUBPIXELS**2), *Tracer(ALL_SCENES[name](side)).guides(4)
    truth, *guides = (gathered(layer, pixel_filter) for layer in layers)
    return truth, guides


def _ours(image, guides=None, effort="balanced"):
    return fewlux.denoise(image, guides=guides, domain="radiance", effort=effort)


def by_paths():
    """Means over the four scenes, and the worst scene's margin and light."""
    rows = []
    for pixel_filter, counts in (
        ("box", (1, 4, 16, 64, 256)),
        ("gaussian", (4, 16)),
        ("blackman-harris", (4, 16)),
    ):
        scenes = {name: truth_and_guides(name, pixel_filter) for name in ALL_SCENES}
        for paths in counts:
            scores, lights = [], []
            for name, (truth, guides) in scenes.items():
                image = rendered(name, pixel_filter, paths)
                ours = _ours(image, effort="fast"), _ours(image), _ours(image, guides)
                results = image, *ours, oidn.denoise(image), oidn.denoise(image, guides)
                scores.append([psnr(tone_mapped(truth), tone_mapped(each)) for each in results])
                lights += [each.mean() / image.mean() - 1 for each in ours]
            scores = np.array(scores)
            margin, gain = (scores[:, 2:4] - scores[:, 4:]).min(), (scores[:, 3] - scores[:, 2]).min()
            light = f"{max(lights, key=abs):+.1%}"
            rows.append([f"{pixel_filter}, {paths}", *scores.mean(axis=0), margin, gain, light])
    header = ["filter, paths", "input", "`fast`", "`balanced`", "with guides", "peer", "peer with guides"]
    return table([*header, "least margin", "least gain from guides", "light, at worst"], rows)


def flicker():
    """The root mean square of a pixel's deviation over eight frames that are cleaned one by one."""
    rows = []
    for name in ALL_SCENES:
        frames, guides = (
            [rendered(name, "box", 4, seed) for seed in range(8)],
            truth_and_guides(name, "box")[1],
        )
        ways = [(way, given) for given in ((), guides) for way in (_ours, oidn.denoise)]
        cleaned = ([tone_mapped(way(frame, given)) for frame in frames] for way, given in ways)
        rows.append([name, *(np.var(each, axis=0, ddof=1).mean() ** 0.5 for each in cleaned)])
    return table(["", "fewlux", "peer", "fewlux with guides", "peer with guides"], rows)


def render_speed():
    """Seconds, the least of three calls."""
    rows = []
    for side in (256, 1024):
        tracer = Tracer(SCENES["courtyard"](side))
        image, guides = every_pixel(tracer, 4).image, tracer.guides(4)
        for given in ((), guides):
            ways = partial(_ours, effort="fast"), _ours, oidn.denoise
            seconds = (min(timed(way, image, given)[1] for _ in range(3)) for way in ways)
            rows.append(
                [f"{side}x{side}" + " with guides" * bool(given), *(f"{each:.3f}" for each in seconds)]
            )
    return table(["", "`fast`", "`balanced`", "peer"], rows)


def _denoised(effort, guided=False):
    def render(tracer, samples):
        guides = tracer.guides() if guided else None
        return fewlux.denoise(
            every_pixel(tracer, samples).image, guides=guides, domain="radiance", effort=effort
        )

    return render


WAYS = {
    "every pixel": lambda tracer, samples: every_pixel(tracer, samples).image,
    "80 % at random, `inpaint`": lambda tracer, samples: random_pixels(tracer, samples).rebuilt(),
    "the same with guides": lambda tracer, samples: random_pixels(tracer, samples).rebuilt(tracer.guides()),
    "every pixel, `denoise` at `fast`": _denoised("fast"),
    "at `balanced`": _denoised("balanced"),
    "at `fast` with guides": _denoised("fast", guided=True),
    "`suggest`, `inpaint`": lambda tracer, samples: suggested_pixels(tracer, samples).rebuilt(),
    "`suggest`, `inpaint` with guides": lambda tracer, samples: suggested_pixels(tracer, samples).rebuilt(
        tracer.guides()
    ),
    "every pixel, Open Image Denoise": lambda tracer, samples: oidn.denoise(
        every_pixel(tracer, samples).image
    ),
    "Open Image Denoise with guides": lambda tracer, samples: oidn.denoise(
        every_pixel(tracer, samples).image, tracer.guides()
    ),
}


def in_time(render, tracer, seconds):
    """The render with as many paths as fit in `seconds`, and its time. Only the clock steers the search."""
    render(tracer, 1)
    overhead, samples = timed(render, tracer, 1)[1], 16
    for _ in range(8):
        image, took = timed(render, tracer, samples)
        if abs(took / seconds - 1) < TOLERANCE:
            break
        samples = max(1, samples * (seconds - overhead) / max(took - overhead, seconds / 32))
    return image, took


def equal_time(seconds):
    rows = {way: [way] for way in WAYS}
    for name, scene in SCENES.items():
        tracer, truth = Tracer(scene(SIDE)), tone_mapped(reference(name))
        for way, render in WAYS.items():
            image, took = in_time(render, tracer, seconds)
            rows[way].append(f"{psnr(truth, tone_mapped(image)):.2f} ({took:.2f} s)")
    return table(["", *SCENES], rows.values())


def renders():
    return equal_time(1.5)


if __name__ == "__main__":
    main(by_paths, flicker, render_speed, renders)
