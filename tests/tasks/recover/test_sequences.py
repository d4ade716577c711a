"""Video and volumes whose frames are measured one by one."""

import numpy as np
import pytest
import scipy.linalg
from scipy.ndimage import gaussian_filter

import fewlux
from fewlux import InputError, Measurement, sensing
from fewlux.tasks import windows


def matrix_of(operator):
    return operator.forward(np.eye(operator.size).reshape(-1, *operator.shape)).T


def test_a_series_is_the_block_diagonal_of_its_parts():
    random = np.random.default_rng(0)
    matrices = [random.standard_normal((count, 12)) for count in (5, 7, 4)]
    series = sensing.Series([sensing.Patterns(matrix, (3, 4)) for matrix in matrices])
    dense, residual = scipy.linalg.block_diag(*matrices), random.standard_normal(16)
    assert matrix_of(series) == pytest.approx(dense, abs=1e-5)
    assert series.adjoint(residual).ravel() == pytest.approx(residual @ dense, abs=1e-4)
    step = dense.T @ np.linalg.solve(dense @ dense.T + 0.3 * np.eye(16), residual)
    assert series.correct(residual, 0.3).ravel() == pytest.approx(step, abs=1e-4)


@pytest.mark.parametrize("camera", ["hadamard", "gaussian", "pixels", "fourier"])
def test_each_frame_has_its_own_patterns_which_survive_the_file(camera, tmp_path):
    still = np.random.default_rng(0).random((8, 12, 3))
    taken = fewlux.measure([still] * 3, camera, rate=0.5, axes="zyxc")
    first, second, _ = np.split(taken.values, 3)
    assert not np.allclose(first, second)
    taken.save(tmp_path / "taken.npz")
    loaded = fewlux.load(tmp_path / "taken.npz")
    assert loaded.sizes == {"z": 3, "y": 8, "x": 12, "c": 3}
    assert np.array_equal(fewlux.measure([still] * 3, loaded.sensing, axes="zyxc").values, loaded.values)


def test_still_methods_take_each_frame_alone(clip):
    taken = fewlux.measure(clip, axes="tyx")
    alone = [Measurement(values, part) for part, values in taken.sensing.shares(taken.values)]
    expected = [fewlux.recover(each, method="tv", effort="fast") for each in alone]
    assert np.array_equal(fewlux.recover(taken, method="tv", effort="fast", threads=2), expected)


@pytest.mark.parametrize("snr_db", [None, 25])
def test_each_method_improves_on_the_last(snr_db, clip, psnr):
    taken = fewlux.measure(clip, rate=0.25, snr_db=snr_db, axes="tyx")
    methods = "rl1", "self-similar-rl1", "video-residual", "auto"
    *papers, default = (psnr(fewlux.recover(taken, method=method), clip) for method in methods)
    assert np.diff(papers).min() > 2
    assert default > papers[-1] - 1


@pytest.mark.parametrize("camera", ["hadamard", "gaussian", "fourier", "pixels"])
def test_the_default_gains_from_other_frames(camera, clip, psnr):
    taken = fewlux.measure(clip, camera, rate=0.2, axes="tyx")
    alone = [fewlux.recover(Measurement(values, part)) for part, values in taken.sensing.shares(taken.values)]
    assert psnr(fewlux.recover(taken), clip) > psnr(np.array(alone), clip) + 1


def test_colour_keeps_its_axes_on_any_threads(clip, psnr):
    truth = np.stack([clip, clip / 2, 255 - clip])
    taken, progress = fewlux.measure(truth, axes="ctyx"), []
    rebuilt = fewlux.recover(taken, effort="fast", threads=1, progress=progress.append)
    assert psnr(rebuilt, np.moveaxis(truth, 0, -1)) > 30
    assert progress == pytest.approx(sorted(progress))
    assert np.array_equal(fewlux.recover(taken, effort="fast", threads=2, axes="cxyt"), rebuilt.T)


def test_a_long_clip_goes_through_in_windows(monkeypatch, clip, psnr):
    truth, lengths = np.concatenate([clip, clip[::-1], clip]), set()
    monkeypatch.setattr(windows, "MOST_FRAMES", 6)

    def blur(frames, sigma):
        lengths.add(len(frames))
        return gaussian_filter(frames, 0.7)

    rebuilt = fewlux.recover(fewlux.measure(truth, rate=0.5, axes="tyx"), prior=blur, effort="fast")
    assert lengths == {8, 10}
    assert min(map(psnr, rebuilt, truth)) > 26


def test_missing_readings_and_a_row_for_each_frame(clip, psnr):
    taken = fewlux.measure(clip, axes="tyx")
    values = taken.values.reshape(len(clip), -1).copy()
    values[2, :200] = np.nan
    assert psnr(fewlux.recover(Measurement(values, taken.sensing), effort="fast"), clip) > 28
    values[3] = np.nan
    with pytest.raises(InputError, match="every reading of exposure 4"):
        Measurement(values, taken.sensing)


@pytest.mark.parametrize("method", ["auto", "self-similar-rl1", "video-residual"])
@pytest.mark.parametrize("shape", [(1, 9, 11), (2, 1, 1), (3, 1, 20), (2, 5, 3)])
def test_tiny_clips_come_back(shape, method):
    truth = np.indices(shape).sum(axis=0) + 5.0
    rebuilt = fewlux.recover(fewlux.measure(truth, rate=1, axes="tyx"), method=method, noise=0)
    assert rebuilt == pytest.approx(truth, abs=0.1)


def test_frames_of_mixed_sizes_are_refused():
    with pytest.raises(InputError, match="cannot mix 4x4 and 4x5"):
        sensing.Series([sensing.Pixels.random(shape, 0.5) for shape in ((4, 4), (4, 5))])
