"""Coded snapshots, simulated and from the files of that field."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.io
from scipy.ndimage import convolve
from skimage.data import astronaut
from skimage.restoration import denoise_tv_chambolle

import fewlux
from fewlux import InputError, Measurement
from fewlux.cli import main
from fewlux.core.job import start_job
from fewlux.io.snapshots import read_snapshots
from fewlux.kernels.variation import denoise_variation
from fewlux.sensing import Snapshot, adjoint_error
from fewlux.tasks.registration import registered


def moved(frames, shift):
    """Each frame where a prism puts it on the sensor."""
    last = len(frames) - 1
    return np.array([np.pad(f, ((0, 0), (n * shift, (last - n) * shift))) for n, f in enumerate(frames)])


@pytest.mark.parametrize("shift", [0, 2])
def test_the_operator_sums_masked_frames(shift):
    random = np.random.default_rng(0)
    frames, masks = random.random((2, 3, 4, 5))
    masks[:, 1] = 0
    snapshot = Snapshot(masks, shift=shift)
    assert snapshot.forward(frames) == pytest.approx(moved(frames * masks, shift).sum(axis=0).ravel())
    assert adjoint_error(snapshot) < 1e-5
    dense, residual = snapshot.forward(np.eye(60).reshape(60, 3, 4, 5)).T, random.random(snapshot.count)
    assert snapshot.correct(residual).ravel() == pytest.approx(np.linalg.pinv(dense) @ residual, abs=1e-3)


@pytest.mark.parametrize("shape", [(17, 23), (1, 9), (9, 1)])
def test_the_variation_kernel_matches_scikit_image(shape):
    plane, out = np.random.default_rng(0).random((2, *shape), np.float32)
    denoise_variation(plane, np.float32(0.1), 5, out)
    assert out == pytest.approx(denoise_tv_chambolle(plane, 0.1, eps=0, max_num_iter=5), abs=1e-5)


def test_effort_pays_and_the_readings_are_met(clip, psnr):
    taken = fewlux.measure(clip, "snapshot", axes="tyx")
    results = [fewlux.recover(taken, **options) for options in ({"method": "tv"}, {"effort": "fast"}, {})]
    assert np.diff([psnr(result, clip) for result in [clip.mean(axis=0), *results]]).min() > 1
    assert taken.sensing.forward(results[-1]) == pytest.approx(taken.values, abs=0.1)
    assert np.array_equal(fewlux.recover(taken, effort="fast", threads=3), results[1])


@pytest.mark.parametrize(
    ("axes", "shape", "options", "readings"),
    [
        ("tyx", (6, 48, 56), {"frames": 4}, (2 * 48 * 56,)),
        ("tcyx", (3, 2, 48, 56), {}, (48 * 56, 2)),
        ("uvyx", (2, 3, 48, 56), {}, (48 * 56,)),
        ("cyx", (6, 48, 56), {"shift": 2}, (48 * 66,)),
        ("ctyx", (2, 3, 48, 56), {"shift": 1}, (48 * 58, 2)),
    ],
)
def test_frames_views_and_bands_come_back_from_the_file(axes, shape, options, readings, clip, psnr):
    truth = clip.reshape(shape)
    fewlux.measure(truth, "snapshot", axes=axes, **options).save("taken.npz")
    taken = fewlux.load("taken.npz")
    assert taken.values.shape == readings
    assert psnr(fewlux.recover(taken, effort="fast", axes=axes), truth) > psnr(truth.mean(), truth) + 8


@pytest.mark.parametrize("scale", [1, 4000, 1e-6])
def test_a_cameras_own_masks_and_dead_pixels_work_as_they_are(scale, clip, psnr):
    masks = scale * np.random.default_rng(0).random((3, 48, 56)) ** 2
    masks[:, ::7, ::5] = 0
    exposures = (clip.reshape(2, 3, 48, 56) * masks).sum(axis=1)
    exposures[0, 3::9, 4::9] = np.nan
    scipy.io.savemat("run.mat", {"meas": np.dstack(exposures), "mask": np.dstack(masks), "note": "text"})
    assert main(["recover", "run.mat", "-o", "out.npy", "--effort", "fast"]) == 0
    assert psnr(np.load("out.npy"), clip) > 26


@pytest.mark.parametrize("leak", [0, 0.15])
@pytest.mark.parametrize("kernel", [[[0, 0, 0], [0.2, 0.8, 0], [0, 0, 0]], np.outer(*[[0.1, 0.8, 0.1]] * 2)])
def test_masks_that_are_out_of_register_blurred_or_grey_are_found(kernel, leak, clip, psnr):
    stated = np.random.default_rng(0).integers(2, size=clip.shape).astype(float)
    true = leak + (1 - 2 * leak) * convolve(stated, np.array([kernel]), mode="nearest")
    exposure = (clip * true).sum(axis=0)
    told, untold = (fewlux.recover(Measurement(exposure, Snapshot(m)), effort="fast") for m in (true, stated))
    assert psnr(untold, clip) > psnr(told, clip) - 0.5


@pytest.mark.parametrize("stored", ["one plane", "planes", "moved planes"])
def test_a_prisms_mask_may_be_stored_in_three_ways(stored, clip):
    masks = np.broadcast_to(np.random.default_rng(0).random(clip.shape[1:]), clip.shape)
    kept = {"one plane": masks[0], "planes": np.dstack(masks), "moved planes": np.dstack(moved(masks, 2))}
    np.savez("run.npz", meas=moved(clip * masks, 2).sum(axis=0), mask=kept[stored])
    taken = read_snapshots("run.npz", shift=2)
    assert taken.sizes == {"y": 48, "x": 56, "c": 6}
    assert taken.sensing.forward(clip) == pytest.approx(taken.values, rel=1e-5)


def test_bands_behind_a_prism_gain_from_their_likeness(photo, psnr):
    cube = photo[..., np.newaxis] * np.linspace(0.5, 1, 6) + np.linspace(60, 0, 6)
    taken = fewlux.measure(cube, "snapshot", shift=2, axes="yxc")
    assert psnr(fewlux.recover(taken), cube) > psnr(fewlux.recover(taken, method="tv"), cube) + 4


def test_a_prisms_mask_is_registered_under_colours_and_leaves_no_pattern(psnr):
    y, x = np.ogrid[:56, :64]
    discs = [np.hypot(y - 28, x - centre) < 14 for centre in (16, 47)]
    spectra = np.exp(-(((np.arange(8) - [[1], [6]]) / 2) ** 2))
    cube = 200 * np.einsum("db,dyx->byx", spectra, discs)
    stated = Snapshot.random(cube.shape, shift=2)
    true = convolve(stated.masks, np.array([[[0, 0.2, 0], [0.2, 0.6, 0], [0, 0, 0]]]), mode="nearest")
    exposure = moved(cube * true, 2).sum(axis=0)
    with start_job(threads=1) as job:
        assert np.std(registered(stated, exposure.reshape(1, -1), job)[0].masks - true) < 0.05
        assert registered(stated, stated.forward(cube)[np.newaxis], job) == (stated, None)
    taken = Measurement(exposure, stated, outer="c")
    mended, unmended = (fewlux.recover(taken, effort="fast", axes="cyx", noise=n) for n in ("auto", 0))
    assert psnr(mended, cube) > psnr(unmended, cube) + 2
    assert mended[1, 20:36, 8:24].std() < unmended[1, 20:36, 8:24].std() / 3


def test_a_bayer_sensor_sees_one_colour_at_each_pixel():
    random = np.random.default_rng(0)
    clip, masks = random.random((2, 5, 7, 3)), random.random((2, 5, 7))
    y, x = np.indices((5, 7))
    mosaic = clip[:, y, x, np.array([[1, 0], [2, 1]])[y % 2, x % 2]]
    snapshot = Snapshot(masks, bayer="GRBG")
    assert fewlux.measure(clip, snapshot, axes="tyxc").values == pytest.approx(
        (masks * mosaic).sum(axis=0).ravel(), abs=1e-5
    )
    assert adjoint_error(snapshot) < 1e-5


def test_bayer_snapshots_come_back_in_colour(psnr):
    clip = np.array([astronaut()[100:140, 180 + t : 228 + t] for t in range(6)])
    taken = fewlux.measure(clip, "snapshot", frames=3, bayer="bggr", axes="tyxc")
    taken.save("taken.npz")
    result = fewlux.recover(fewlux.load("taken.npz"), effort="fast")
    assert psnr(result, clip) > max(psnr(fewlux.recover(taken, method="tv"), clip) + 1, 24)
    exposures, masks = taken.values.reshape(2, 40, 48), taken.sensing.parts[0].masks
    scipy.io.savemat("run.mat", {"meas": np.dstack(exposures), "mask": np.dstack(masks)})
    assert main(["recover", "run.mat", "--bayer", "bggr", "-o", "out.npy", "--effort", "fast"]) == 0
    assert np.load("out.npy") == pytest.approx(result, abs=0.01)


def test_snapshots_that_are_joined_read_what_they_read_apart(clip):
    series = fewlux.measure(clip, "snapshot", frames=4, axes="tyx").sensing
    joined = Snapshot.joined(series.parts)
    assert joined.forward(clip) == pytest.approx(series.forward(clip))
    assert adjoint_error(joined) < 1e-5


def test_noise_is_found_and_not_invented(photo):
    truth = np.array([np.kron(np.roll(photo, frame, 1), np.ones((3, 3))) for frame in range(8)])
    clean, noisy = (fewlux.measure(truth, "snapshot", snr_db=snr_db, axes="tyx") for snr_db in (None, 25))
    found = [fewlux.recover(taken, method="tv", full_output=True).noise for taken in (clean, noisy)]
    sigma = np.std(noisy.values - clean.values)
    assert found == pytest.approx([0, sigma], abs=0.25 * sigma)


@pytest.mark.parametrize("camera", ["snapshot --frames 3", "hadamard --rate 0.3"])
def test_a_video_comes_back_with_its_frame_rate(camera, clip, psnr):
    rate = Fraction(12)
    fewlux.write("in.mkv", clip.astype(np.uint8), axes="tyx", metadata=fewlux.io.Metadata(frame_rate=rate))
    assert main(f"measure in.mkv -o taken.npz --sensing {camera}".split()) == 0
    assert main(["recover", "taken.npz", "-o", "out.mkv", "--effort", "fast"]) == 0
    result = fewlux.read("out.mkv")
    assert (result.axes, result.metadata.frame_rate) == ("tyx", rate)
    assert psnr(result.array, clip) > 26


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: fewlux.measure(x[0], "snapshot"), "one grey image"),
        (lambda x: fewlux.measure(x, "snapshot", frames=7, axes="tyx"), "frames"),
        (lambda x: fewlux.measure(x, "snapshot", shift=-1, axes="tyx"), "shift"),
        (lambda x: fewlux.measure(x, "snapshot", rate=0.2, axes="tyx"), "neither rate"),
        (lambda x: fewlux.measure(x, frames=2, axes="tyx"), "go with"),
        (lambda x: fewlux.recover(fewlux.measure(x, "snapshot", axes="tyx"), method="l1"), "auto or tv"),
        (lambda x: fewlux.measure(x, "snapshot", bayer="rggb", axes="tyx"), "three channels"),
        (lambda x: Snapshot(x, bayer="rgb"), "one of rggb"),
        (lambda x: Snapshot(0 * x), "never open"),
        (lambda x: Snapshot(x * np.nan), "NaN"),
        (lambda x: Measurement(x[0], Snapshot(x), outer={"u": 2, "v": 2}), "takes 6 frames"),
    ],
)
def test_bad_input_is_named(call, cause, clip):
    with pytest.raises(InputError, match=cause):
        call(clip)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"meas": np.ones((8, 9))}, "run.mat has no array named mask"),
        ({"meas": np.ones((8, 9)), "mask": np.ones((8, 8, 2))}, "run.mat: meas is 8x9, but mask"),
    ],
)
def test_a_file_that_does_not_fit_gets_one_line(arrays, cause, capsys):
    scipy.io.savemat("run.mat", arrays)
    assert main(["recover", "run.mat", "-o", "out.npy"]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
