"""`measure` and `recover`, as users call them."""

import numpy as np
import pytest
import scipy.linalg
from scipy.ndimage import gaussian_filter
from scipy.sparse.linalg import aslinearoperator
from skimage import data

import fewlux
from fewlux import InputError, Measurement, sensing
from fewlux.methods.miandji.subspace import SOLVERS

BASELINES = ["l1", "rl1", "irls", "iht", "omp", "tv"]
METHODS = [*BASELINES, "gsm-rl1", "gsm-irls", "gsm-iht", "subspace"]


def by_tv(taken, **options):
    return fewlux.recover(taken, method="tv", **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("camera", ["hadamard", "gaussian", "sequency"])
def test_every_method_gives_the_picture(method, camera, photo, psnr):
    progress = []
    rebuilt = fewlux.recover(fewlux.measure(photo, camera, rate=0.4), method=method, progress=progress.append)
    assert (rebuilt.shape, rebuilt.dtype) == (photo.shape, np.float32)
    assert psnr(rebuilt, photo) > psnr(photo.mean(), photo) + 8
    assert progress == pytest.approx(sorted(progress))


@pytest.mark.parametrize("baseline", ["rl1", "irls", "iht"])
def test_the_gsm_model_improves_each_solver(baseline, photo, psnr):
    taken = fewlux.measure(photo, rate=0.25)
    plain, guided = (psnr(fewlux.recover(taken, method=m), photo) for m in (baseline, f"gsm-{baseline}"))
    assert guided > plain + 2


@pytest.mark.parametrize("solver", SOLVERS)
def test_subspace_takes_any_solver(solver, photo, psnr):
    taken = fewlux.measure(photo, "gaussian", rate=0.4, block=12)
    assert (
        psnr(fewlux.recover(taken, method=fewlux.methods.Subspace(solver=solver), effort="fast"), photo) > 22
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(1, 1), (1, 37), (3, 2), (13, 17)])
def test_tiny_images_work(method, shape):
    truth = np.add.outer(np.arange(shape[0]), np.arange(shape[1])) + 5.0
    rebuilt = fewlux.recover(fewlux.measure(truth, rate=1), method=method, noise=0, effort="fast")
    assert np.sqrt(np.mean((rebuilt - truth) ** 2)) <= 0.8 * truth.std() + 1e-5


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1 / 255, 60_000), (1, -1e9)])
@pytest.mark.parametrize("camera", ["hadamard", "sequency", "gaussian"])
def test_results_follow_scale_and_offset(scale, offset, camera, photo):
    moved = by_tv(fewlux.measure(photo * scale + offset, camera), dtype=float)
    assert (moved - offset) / scale == pytest.approx(by_tv(fewlux.measure(photo, camera)), abs=0.1)


@pytest.mark.parametrize("level", [0, 0.3, 60_000])
@pytest.mark.parametrize("method", ["tv", "gsm-iht"])
def test_flat_stays_flat(level, method):
    rebuilt = fewlux.recover(fewlux.measure(np.full((20, 31), level), rate=0.1), method=method)
    assert rebuilt == pytest.approx(level, rel=1e-6)


def test_colour_keeps_its_axes_type_and_result_on_any_threads(psnr):
    truth = data.astronaut()[60:188:2, 160:256:2]
    rebuilt = by_tv(fewlux.measure(truth, rate=0.5), dtype="uint8", threads=1)
    assert rebuilt.dtype == np.uint8
    assert psnr(rebuilt.astype(float), truth) > 26
    planes = by_tv(fewlux.measure(truth.T, rate=0.5, axes="cxy"), dtype="uint8", axes="cxy", threads=2)
    assert np.array_equal(planes.T, rebuilt)


def test_noise_has_the_power_asked_for_and_is_found_again(psnr):
    truth = data.camera()[::2, ::2]
    clean, noisy = (fewlux.measure(truth, rate=0.5, snr_db=snr_db) for snr_db in (None, 20))
    sigma = np.std(noisy.values - clean.values)
    assert sigma == pytest.approx(0.1 * np.sqrt(np.mean(truth.astype(float) ** 2)), rel=0.03)
    result = by_tv(noisy, full_output=True)
    assert result.noise == pytest.approx(sigma, rel=0.15)
    assert psnr(result.image, truth) > psnr(by_tv(noisy, noise=0), truth) + 2
    assert by_tv(clean, full_output=True).noise < 1.5


@pytest.mark.parametrize("listed", ["positive", "signed", "both", "rows"])
def test_pairs_cancel_ambient_light(listed, photo):
    truth, rows = photo[:16, 16:32], sensing.HadamardRows.lowest((16, 16), 0.5).rows
    signed = scipy.linalg.hadamard(256)[rows]
    both = np.stack([signed > 0, signed < 0], axis=1).reshape(-1, 256)
    matrices = {"positive": signed > 0, "signed": signed, "both": both}
    operator = (
        sensing.HadamardRows((16, 16), rows)
        if listed == "rows"
        else sensing.Patterns(matrices[listed], (16, 16))
    )
    taken = Measurement.from_pairs(both @ truth.ravel() + 5000, operator)
    assert taken.values == pytest.approx(signed @ truth.ravel())
    assert taken.sensing.forward(truth) == pytest.approx(taken.values, abs=0.05)


def test_a_large_linear_operator_runs_on_conjugate_gradients(monkeypatch, photo, psnr):
    truth = photo[16:40, 16:40]
    matrix = (np.random.default_rng(0).random((250, truth.size)) < 0.5) * 1.0
    taken = fewlux.measure(truth, aslinearoperator(matrix))
    factorised = by_tv(taken, noise=0, effort="fast")
    monkeypatch.setattr("fewlux.sensing.factorised.MOST_FACTORISED_ROWS", 0)
    assert psnr(by_tv(taken, noise=0, effort="fast"), factorised) > 40


def test_pixels_go_to_inpaint(photo):
    taken = fewlux.measure(photo, "pixels", rate=0.3)
    filled = fewlux.inpaint(photo, known=taken.sensing.known, method="delaunay")
    assert fewlux.recover(taken, method="delaunay", noise=0) == pytest.approx(filled, abs=1e-3)


def test_a_users_denoiser_sees_the_image_in_its_own_units(psnr):
    truth = data.astronaut()[60:188:4, 160:256:4] * 100.0
    seen = []

    def blur(image, sigma):
        seen.append((image.shape, image.mean()))
        return gaussian_filter(image, (1, 1, 0))

    rebuilt = fewlux.recover(fewlux.measure(truth, rate=0.5), prior=blur)
    assert seen[-1] == (truth.shape, pytest.approx(truth.mean(), rel=0.05))
    assert psnr(rebuilt / 100, truth / 100) > psnr(truth.mean() / 100, truth / 100) + 5


@pytest.mark.parametrize("garbage", [np.nan, 1e12, 40])
def test_a_method_that_diverges_returns_nothing(garbage, monkeypatch, photo):
    monkeypatch.setattr(fewlux.methods.TV, "rebuild", lambda *_: np.full((1, *photo.shape), garbage))
    with pytest.raises(InputError, match="diverged"):
        by_tv(fewlux.measure(photo))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        *(
            (lambda x, rate=rate: fewlux.measure(x, rate=rate), "rate must be")
            for rate in (0, 25, np.nan, "1")
        ),
        (lambda x: fewlux.measure(x, "walsh"), "choose from hadamard"),
        (lambda x: fewlux.measure(x * np.nan), "NaN"),
        (lambda x: fewlux.measure(x, snr_db=np.nan), "snr_db"),
        (lambda x: Measurement(np.ones(5), sensing.Patterns(np.eye(4), (2, 2))), "5 values.* 4 readings"),
        (lambda x: Measurement(np.full(4, np.nan), sensing.Patterns(np.eye(4), (2, 2))), "every reading"),
        (lambda x: fewlux.recover(x), "takes a Measurement"),
        (lambda x: by_tv(fewlux.measure(x), noise=-1), "noise must be"),
        (lambda x: by_tv(fewlux.measure(x), axes="yxc"), "some order"),
        (lambda x: by_tv(fewlux.measure(x), prior=np.clip), "takes no prior"),
        (
            lambda x: fewlux.recover(fewlux.measure(x), method="subspace", prior=np.clip),
            "kind 'ensemble', not 'function'",
        ),
        (lambda x: fewlux.methods.L1(wavelet="bior2.2"), "orthogonal"),
    ],
)
def test_bad_input_is_named(call, cause, photo):
    with pytest.raises(InputError, match=cause):
        call(photo)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "newer"),
        ({"sensing": "holography"}, "upgrade"),
        ({"permutation": np.zeros(4096, int)}, "same index twice"),
        ({"rows": np.arange(1024) + 4000}, "from 0 to 4095"),
        ({"values": np.ones(7)}, "7 values"),
        ({"block": np.array([2, 2])}, "block"),
        ({"shape": np.array([10**9, 10**9])}, "limit"),
    ],
)
def test_a_damaged_file_is_named(change, cause, photo, tmp_path):
    path = tmp_path / "taken.npz"
    fewlux.measure(photo).save(path)
    np.savez(path, **dict(np.load(path)) | change)
    with pytest.raises(InputError, match=cause):
        fewlux.load(path)


@pytest.mark.parametrize("method", METHODS)
def test_noise_is_not_blown_up_by_barely_measured_directions(method, photo, psnr):
    truth = photo[16:40, 16:40]
    blur = gaussian_filter(np.eye(truth.size).reshape(-1, *truth.shape), (0, 1, 1))
    values = np.sum(blur * truth, axis=(1, 2)) + 2 * np.random.default_rng(0).standard_normal(truth.size)
    taken = Measurement(values, sensing.Patterns(blur, truth.shape))
    result = fewlux.recover(taken, method=method, full_output=True)
    assert result.noise == pytest.approx(2, rel=0.2)
    assert psnr(result.image, truth) > psnr(truth.mean(), truth) + 5
