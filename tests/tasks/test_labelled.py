import inspect
import io
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import fewlux

xr = pytest.importorskip("xarray")

LINEAR = {"method": "delaunay"}


@pytest.fixture
def scan(colour):
    """Its channels are in the middle, where no shape could say so."""
    coordinates = {
        "X": ("X", 5 + 0.5 * np.arange(40), {"units": "nm"}),
        "y": 100 - 2 * np.arange(32),
        "Energy": [280, 285, 290],
        "stage": 7.5,
    }
    values = colour[:32, :40].transpose(1, 2, 0).astype(float)
    return xr.DataArray(values, coordinates, ("X", "Energy", "y"), "signal", {"detector": "HAADF"})


@pytest.fixture
def known(scan, sampled):
    return xr.DataArray(sampled((32, 40), 0.5), {"y": scan.y, "X": scan.X}, ("y", "X"))


def test_the_labels_come_back_and_a_mask_lines_up_by_name(scan, known, colour):
    expected = fewlux.inpaint(colour[:32, :40] * 1.0, known.values, **LINEAR).transpose(1, 2, 0)
    for filled in (fewlux.inpaint(scan, known, **LINEAR), fewlux.inpaint(image=scan.where(known), **LINEAR)):
        xr.testing.assert_identical(filled, scan.copy(data=expected))


def test_a_result_has_a_labelled_image_and_uncertainty(scan, known):
    result = fewlux.inpaint(scan, missing=~known, full_output=True, **LINEAR)
    assert result.image.attrs == scan.attrs
    assert result.uncertainty.where(known).max() == 0 < result.uncertainty.where(~known).min()


def test_a_map_may_have_any_of_the_dimensions(scan):
    noisy = scan + np.random.default_rng(0).normal(0, 20, scan.shape)
    clean = fewlux.denoise(noisy, noise=xr.DataArray([20, 0, 20], dims="Energy"), effort="fast")
    assert_array_equal(clean.sel(Energy=285), noisy.sel(Energy=285))
    assert (clean - scan).sel(Energy=280).std() < 14


def test_guides_line_up_with_channels_of_their_own(scan, known, colour):
    image, guide = scan.isel(Energy=0), scan.rename(Energy="feature").transpose("feature", "y", "X")
    expected = fewlux.inpaint(
        colour[:32, :40, 0] * 1.0, known.values, guides=colour[:32, :40] * 1.0, **LINEAR
    )
    assert_allclose(fewlux.inpaint(image, known, guides=[guide], **LINEAR).T, expected, atol=1e-3)


def test_suggested_pixels_have_no_channels(scan, known):
    chosen = fewlux.suggest(scan, known, count=20)
    assert (chosen.dims, set(chosen.coords)) == (("X", "y"), {"X", "y", "stage"})
    assert (chosen.sum(), (chosen & known).sum()) == (20, 0)


def test_the_noise_is_fitted_along_the_named_channels():
    noise = np.random.default_rng(0).normal(size=(2, 64, 64)) * [[[1]], [[10]]]
    model = fewlux.fit_noise(xr.DataArray(noise, dims=("band", "lat", "lon")))
    assert model.read_noise == pytest.approx([1, 10], rel=0.15)


@pytest.mark.parametrize("align", ["centre", "corner"])
@pytest.mark.parametrize("scale", [2, 1.7])
def test_upscaled_coordinates_say_where_the_values_lie(scan, align, scale):
    plane = (3 * scan.y - 2 * scan.X).assign_coords(height=lambda each: each)
    large = fewlux.upscale(plane, scale, align=align, method="bicubic")
    inside = {"y": slice(6, -6), "X": slice(6, -6)}
    assert_allclose(large[inside], (3 * large.y - 2 * large.X)[inside], atol=0.01)
    assert_allclose(large.height, 3 * large.y - 2 * large.X)
    assert large.X.attrs == {"units": "nm"}
    half = float(large.y[0] - large.y[1]) / 2
    if align == "centre":
        assert (large.y[0] + half, large.y[-1] - half) == pytest.approx((101, 37))
    else:
        assert (large.y[0], 2 * half) == pytest.approx((100, 2 / scale))


def test_the_times_and_names_of_rows_are_upscaled_too():
    times = np.array([10, 14, 18], "datetime64[s]")
    small = xr.DataArray(np.eye(3), {"when": ("y", times), "line": ("y", list("abc"))}, ("y", "x"))
    large = fewlux.upscale(small, 2, method="bicubic")
    assert_array_equal(large.when, np.arange(9, 20, 2).astype("datetime64[s]"))
    assert "".join(large.line.values) == "aabbcc"


def test_a_dask_array_stays_lazy(scan, known):
    dask = pytest.importorskip("dask")
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("it was computed")):
        result = fewlux.inpaint(scan.chunk(X=20), known.chunk(), full_output=True, **LINEAR)
        large = fewlux.upscale(scan.chunk(), 2, method="bicubic")
        assert result._repr_png_() is None
    assert large.chunks
    xr.testing.assert_identical(result.image.compute(), fewlux.inpaint(scan, known, **LINEAR))


@pytest.mark.parametrize("names", [("y", "x", "sample"), ("row", "y", "x"), ("time", "band", "x")])
def test_names_that_leave_doubt_need_axes(names):
    image = xr.DataArray(np.where(np.eye(3), np.nan, np.ones((2, 3, 3))), dims=names)
    with pytest.raises(fewlux.InputError, match=f"cannot tell the axes.*{names[0]}"):
        fewlux.inpaint(image, **LINEAR)
    assert fewlux.inpaint(image, axes="cyx", **LINEAR).dims == names


def test_a_mask_of_another_grid_is_refused(scan, known):
    wrong = {"other coordinates": known[::-1], "16 values along": known[:16], "'row'": known.rename(y="row")}
    for cause, mask in wrong.items():
        with pytest.raises(fewlux.InputError, match=cause):
            fewlux.inpaint(scan, mask)


def test_a_prior_is_trained_on_named_axes(scan, colour):
    labelled, plain = (fewlux.train(each, count=2) for each in (scan, colour[:32, :40] * 1.0))
    assert_allclose(labelled.objective, plain.objective)


def test_a_result_shows_as_a_picture(scan, known, colour):
    result = fewlux.inpaint(scan.astype(np.uint8), known, full_output=True, **LINEAR)
    shown = np.asarray(Image.open(io.BytesIO(result._repr_png_())))
    assert_array_equal(shown[known], colour[:32, :40][known])


def test_help_shows_the_signature():
    assert list(inspect.signature(fewlux.upscale).parameters)[:3] == ["small", "scale", "blur"]
    assert fewlux.upscale.__doc__.startswith("Enlarge")


def test_plain_arrays_import_no_optional_package():
    run = "fewlux.train, fewlux.inpaint([[1, float('nan'), 3]], method='delaunay')"
    check = "assert not {'xarray', 'torch', 'napari'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", f"import sys, fewlux; {run}; {check}"], check=True)
