"""What holds for every task, over shapes, types, units and options."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from skimage.data import astronaut

import fewlux

PHOTOGRAPH = astronaut()
SIDES, SEEDS = st.integers(1, 30), st.integers(0, 999)
OUTER = {"yx": (), "yxc": (), "tyx": (3,), "zyxc": (2,), "uvyx": (2, 3)}


def scene(axes, height, width, seed, rate=0.4):
    """A crop that moves from frame to frame, from 0 to 255 with some grain, and a mask with a sample."""
    random = np.random.default_rng(seed)
    top, left = random.integers(40, 200), random.integers(150, 300)
    count, colours = int(np.prod(OUTER[axes])), slice(3) if "c" in axes else 1
    frames = np.array(
        [PHOTOGRAPH[top : top + height, left + n : left + n + width, colours] for n in range(count)]
    )
    image = frames.reshape(*OUTER[axes], *frames.shape[1:]) * 0.9
    known = random.random((*OUTER[axes], height, width)) < rate
    known.flat[random.integers(known.size)] = True
    return image + random.uniform(0, 25, image.shape), known


@settings(max_examples=60)
@given(
    axes=st.sampled_from(list(OUTER)),
    height=SIDES,
    width=st.integers(2, 30),
    rate=st.floats(0, 0.95),
    dtype=st.sampled_from(["u1", ">u2", "i4", "i8", "f2", "f4", "f8"]),
    method=st.sampled_from(["auto", "subspace", "delaunay"]),
    domain=st.sampled_from(["linear", "radiance"]),
    seed=SEEDS,
)
def test_known_pixels_are_kept_and_no_other_is_looked_at(
    axes, height, width, rate, dtype, method, domain, seed
):
    assume((axes, method) != ("uvyx", "subspace"))
    image, known = scene(axes, height, width, seed, rate)
    known.flat[-1] &= not known.all()
    image, options = image.astype(dtype), {"axes": axes, "method": method, "domain": domain, "effort": "fast"}
    filled = fewlux.inpaint(image, known, **options)
    assert (filled.shape, filled.dtype.name) == (image.shape, image.dtype.name)
    assert np.isfinite(filled).all()
    assert_array_equal(filled[known], image[known])
    image[~known] = 99
    assert_array_equal(fewlux.inpaint(image, known, **options), filled)


def points(image, known, **options):
    return fewlux.inpaint_points(np.argwhere(known) + 0.2, image[known], known.shape, **options)


TASKS = {
    "inpaint": fewlux.inpaint,
    "inpaint_points": points,
    "denoise": lambda image, known, **options: fewlux.denoise(image, **options),
    "upscale": lambda image, known, **options: fewlux.upscale(image, 2, **options),
    "recover": lambda image, known, **options: fewlux.recover(fewlux.measure(image, rate=0.5), **options),
    "suggest": lambda image, known, **options: fewlux.suggest(image, known, count=20, **options),
}
STILLS = {"axes": st.sampled_from(["yx", "yxc"]), "height": st.integers(9, 30), "width": st.integers(9, 30)}


@pytest.mark.parametrize("task", TASKS)
@settings(max_examples=12)
@given(**STILLS, power=st.floats(-9, 9), offset=st.sampled_from([0, -300, 1e4]), seed=SEEDS)
def test_scale_and_offset_are_followed(task, axes, height, width, power, offset, seed):
    image, known = scene(axes, height, width, seed)
    expected = TASKS[task](image, known, effort="fast")
    result = TASKS[task]((image + offset) * 10**power, known, effort="fast")
    if task == "suggest":
        assert (result & expected).sum() >= 18
    else:
        # Rounding may tip a choice between like patches, which moves a few values a little.
        assert np.sqrt(np.mean((result / 10**power - offset - expected) ** 2)) < 0.25


EXTRAS = {
    "inpaint": ("domain", "counts", "guides"),
    "inpaint_points": ("domain", "guides"),
    "denoise": ("domain", "counts", "guides"),
    "upscale": ("domain",),
    "recover": (),
    "suggest": ("domain", "counts", "guides"),
}


@pytest.mark.parametrize("task", TASKS)
@settings(max_examples=12)
@given(**STILLS, threads=st.integers(2, 7), used=st.sets(st.sampled_from(EXTRAS["inpaint"])), seed=SEEDS)
def test_threads_and_memory_order_change_no_bit(task, axes, height, width, threads, used, seed):
    image, known = scene(axes, 2 * height, 2 * width, seed)
    counts = np.random.default_rng(seed).integers(1, 9, known.shape)

    def result(laid_out, threads):
        extras = {"domain": "radiance", "counts": laid_out(counts), "guides": [laid_out(np.sqrt(image))]}
        options = {name: extras[name] for name in EXTRAS[task] if name in used}
        return TASKS[task](laid_out(image), laid_out(known), threads=threads, effort="fast", **options)

    expected = result(np.ascontiguousarray, 1)
    assert_array_equal(result(np.asfortranarray, threads), expected)
    assert_array_equal(result(lambda array: array[::-1].repeat(2, 1)[::-1, ::2], threads), expected)
