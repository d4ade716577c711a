"""`inpaint` and `denoise` on a GPU, or on the stand-in for CuPy."""

import dask.array as da
import numpy as np
import pytest

import fewlux
from fewlux.core.job import Job
from fewlux.kernels import averaging
from fewlux.priors import mixture_fill, mixture_refit
from fewlux.priors.mixture import Mixture
from fewlux.priors.store import shipped
from fewlux.tiling import plan as tiles


@pytest.fixture
def agree(gpu, score, monkeypatch):
    # Each band repeats a few patches to fill its lanes, which shows in pictures as small as these.
    monkeypatch.setattr(averaging, "BAND_HEIGHT", 1000)

    def check(task, truth, *arguments, **options):
        options = {"method": "patches"} | options
        expected = task(*arguments, **options)
        assert not gpu.launched
        found = task(*arguments, device="cuda", **options)
        assert gpu.launched
        assert (type(found), found.dtype) == (np.ndarray, expected.dtype)
        assert score(truth, found) == pytest.approx(score(truth, expected), abs=0.05)
        assert np.std(found - expected.astype(float)) < 0.1 * np.std(truth - expected.astype(float))
        return found

    return check


def with_noise(image):
    return image + np.random.default_rng(0).normal(0, 15, image.shape)


def moving(image, frames):
    return np.stack([image[20:56, 30 + step : 70 + step] for step in range(frames)])


def views(image):
    return np.stack([[image[20 + u : 44 + u, 40 + v : 64 + v] for v in range(5)] for u in range(5)])


@pytest.mark.parametrize("method", ["patches", "subspace", "delaunay"])
@pytest.mark.parametrize("masks", ["shared", "apart"])
def test_stills(agree, colour, sampled, method, masks):
    truth = colour[:60, :70]
    known = sampled(truth.shape[: 2 if masks == "shared" else 3], 0.3)
    filled = agree(fewlux.inpaint, truth, truth, known, method=method)
    assert np.array_equal(filled[known], truth[known])


@pytest.mark.parametrize("method", ["patches", "subspace"])
def test_video_with_a_lost_frame(agree, grey, sampled, method):
    truth = moving(grey, 5)
    known = sampled(truth.shape, 0.3)
    known[2] = False
    agree(fewlux.inpaint, truth, truth, known, axes="tyx", method=method, effort="fast")


@pytest.mark.parametrize("method", ["patches", "subspace"])
def test_light_fields(agree, colour, sampled, method):
    truth = views(colour)
    agree(
        fewlux.inpaint,
        truth,
        truth,
        sampled(truth.shape[:4], 0.15),
        axes="uvyxc",
        method=method,
        effort="fast",
    )


def test_spectra(agree, colour, sampled):
    truth = colour[:40, :40] @ np.random.default_rng(0).dirichlet(np.ones(3), 12).T
    agree(fewlux.inpaint, truth, truth, sampled(truth.shape, 0.4), axes="yxc", effort="fast")


@pytest.mark.parametrize("noise", [15, "auto", "poisson", np.full((48, 48), 15)], ids=lambda n: str(n)[:7])
def test_noisy_samples(agree, grey, sampled, noise):
    truth = grey[:48, 30:78]
    agree(
        fewlux.inpaint,
        truth,
        np.abs(with_noise(truth)),
        sampled(truth.shape, 0.5),
        noise=noise,
        effort="fast",
    )


@pytest.mark.parametrize(
    ("given", "wanted"), [("i2", "u1"), (">u2", None), ("f2", "f8"), (np.longdouble, "u8")]
)
def test_number_types(agree, grey, sampled, given, wanted):
    truth = grey[:12, :50]
    agree(fewlux.inpaint, truth, truth.astype(given), sampled(truth.shape, 0.4), dtype=wanted, effort="fast")


def test_a_wide_hole_across_tiles(agree, grey, sampled, monkeypatch):
    for name in ("TILE_SIDE", "GPU_TILE_SIDE"):
        monkeypatch.setattr(tiles, name, 72)
    known = sampled(grey.shape, 0.4)
    known[20:80, 20:100] = False
    agree(fewlux.inpaint, grey, grey, known, effort="fast")


@pytest.mark.parametrize(("side", "local"), [(56, True), (1000, False)])
def test_each_region_of_a_large_tile_is_refitted_alone(gpu, grey, monkeypatch, side, local):
    monkeypatch.setattr(mixture_refit, "REGION_SIDE", side)
    image = np.float32(grey[None] / 255)
    changed, step = image.copy(), mixture_fill.Pass(6, 3, refit=True)
    changed[..., 70:] = changed[..., ::-1, 70:]
    first, second = (
        mixture_fill.denoise_pass(
            shipped(Mixture, False), each, each, gpu.full((1,), 0.01), step, 0, Job()
        ).get()
        for each in map(gpu.asarray, (image, changed))
    )
    assert np.allclose(first[..., :50], second[..., :50], atol=1e-4) == local


@pytest.mark.parametrize("effort", ["fast", "balanced"])
@pytest.mark.parametrize("axes", ["yxc", "tyx"])
def test_denoise(agree, colour, grey, effort, axes):
    truth = colour[:60, :70] if axes == "yxc" else moving(grey, 3)
    noisy = with_noise(truth)
    noisy[0, 5] = np.nan
    agree(fewlux.denoise, truth, noisy, noise=15, axes=axes, effort=effort)


def test_the_stages_for_renders_wrap_the_gpu(agree, colour):
    truth = colour[:48, :48]
    options = {"domain": "radiance", "guides": truth[..., 0], "counts": np.ones((48, 48)), "effort": "fast"}
    agree(fewlux.denoise, truth, np.abs(with_noise(truth)), **options)


def test_device_arrays_in_give_device_arrays_out(gpu, grey, sampled):
    image, known = gpu.asarray(grey[:48, :48]), gpu.asarray(sampled((48, 48), 0.4))
    for task in (fewlux.denoise, fewlux.upscale):
        arguments = (image, 2) if task is fewlux.upscale else (image,)
        assert isinstance(task(*arguments, device="cpu", effort="fast"), gpu.ndarray)
    assert not gpu.launched
    with pytest.warns(UserWarning, match="the method is 'patches'"):
        result = fewlux.inpaint(image, known, effort="fast", full_output=True)
    assert "_fill" in gpu.launched
    assert isinstance(result.image, gpu.ndarray)
    assert isinstance(result.uncertainty, gpu.ndarray)
    assert np.array_equal(image.get(), grey[:48, :48])


def test_dask_tiles_run_on_the_gpu(gpu, grey, sampled):
    known = sampled(grey.shape, 0.4)
    lazy = fewlux.inpaint(da.from_array(grey, 50), known, effort="fast", device="cuda")
    assert not gpu.launched
    assert np.array_equal(
        lazy.compute(scheduler="sync"), fewlux.inpaint(grey, known, effort="fast", device="cuda")
    )
