"""Every operator against its own dense matrix, and each kind against an independent construction."""

import numpy as np
import pytest
import pywt
import scipy.linalg
from scipy.sparse.linalg import LinearOperator

from fewlux import InputError, sensing
from fewlux.kernels.wavelets import analyse, filter_pair, synthesise


def dense(operator):
    return operator.forward(np.eye(operator.size).reshape(-1, *operator.shape)).T.astype(float)


def assert_close(result, truth, tolerance=1e-3):
    assert np.linalg.norm(np.ravel(result) - np.ravel(truth)) <= tolerance * np.linalg.norm(truth)


def test_the_adjoint_is_the_transpose(operator):
    assert_close(operator.adjoint(np.eye(operator.count)), dense(operator), 1e-5)
    assert sensing.adjoint_error(operator) < 1e-4


@pytest.mark.parametrize("damping", [0, 0.5])
def test_the_data_step_is_the_damped_pseudo_inverse(operator, damping):
    residual = np.random.default_rng(0).standard_normal((2, operator.count))
    left, lengths, right = np.linalg.svd(dense(operator), full_matrices=False)
    inverse = np.where(lengths > 1e-5 * lengths[0], lengths / (lengths**2 + damping + 1e-30), 0)
    step = operator.correct(residual, damping)
    assert step.dtype == np.float32
    assert_close(step, residual @ left * inverse @ right)


@pytest.mark.parametrize("kind", ["real", "small whole numbers", "large whole numbers"])
def test_weak_directions_are_factorised_as_exactly_as_strong_ones(kind):
    blur = np.exp(-0.5 * np.square((np.arange(4200) - np.linspace(0, 4200, 60)[:, None]) / 130))
    matrix = np.float32(blur if kind == "real" else np.rint(blur * (200 if "small" in kind else 60_000)))
    rotated = sensing.Patterns(matrix, (60, 70)).orthogonalised(np.zeros(60))[0]
    lengths = np.linalg.svd(matrix.astype(float), compute_uv=False)[: rotated.count][::-1]
    assert lengths[0] < 1e-3 * lengths[-1]
    rows = rotated.adjoint(np.eye(rotated.count)).reshape(rotated.count, -1) / lengths[:, None]
    assert np.abs(rows @ rows.T - np.eye(len(rows))).max() < 1e-4


def test_gains_are_the_eigenvalues(operator):
    matrix = dense(operator)
    assert operator.orthonormal == np.allclose(matrix @ matrix.T, np.eye(operator.count), atol=1e-4)
    if operator.gains is not None:
        assert_close(np.sort(operator.gains), np.linalg.eigvalsh(matrix @ matrix.T), 1e-5)


def test_the_orthogonal_equivalent_reads_the_same_image(operator):
    image = np.random.default_rng(0).standard_normal(operator.shape)
    equivalent, values = operator.orthogonalised(operator.forward(image))
    assert_close(equivalent.forward(image), values)
    assert_close(dense(equivalent).T @ dense(equivalent), dense(operator).T @ dense(operator))


def test_keeping_some_readings_keeps_their_rows(operator):
    kept = np.random.default_rng(0).random(operator.count) < 0.9
    fewer = operator.keep(kept)
    assert_close(dense(fewer), dense(operator)[kept], 1e-6)
    assert sensing.adjoint_error(fewer) < 1e-4


def test_operators_cannot_be_changed(operator):
    with pytest.raises(AttributeError):
        operator.count = 1


@pytest.mark.parametrize("column_major", [False, True])
@pytest.mark.parametrize("order", ["natural", "sequency"])
def test_hadamard_rows_are_scipys(order, column_major):
    matrix = scipy.linalg.hadamard(32)
    if order == "sequency":
        matrix = matrix[np.argsort(np.count_nonzero(np.diff(matrix), axis=1))]
    rows = [5, 0, 31, 12, 7]
    image = np.random.default_rng(0).random((4, 8))
    operator = sensing.HadamardRows((4, 8), rows, order=order, column_major=column_major)
    assert_close(operator.forward(image), matrix[rows] @ image.ravel("F" if column_major else "C"), 1e-6)


@pytest.mark.parametrize("block", [1, 2, 8, 64])
def test_scrambled_hadamard_is_as_its_file_format_says(block):
    operator = sensing.ScrambledHadamard.random((8, 24), 0.3, block=block)
    mixing = np.kron(scipy.linalg.hadamard(block), np.eye(192 // block)) / block**0.5
    shuffle = np.eye(192)[operator.permutation] * operator.signs[:, np.newaxis]
    assert_close(dense(operator), (mixing @ shuffle)[operator.rows], 1e-6)


@pytest.mark.parametrize("shape", [(32, 32), (25, 41), (1, 1031), (7, 9)])
def test_scrambled_hadamard_senses_the_mean_and_every_pixel(shape):
    matrix = dense(sensing.ScrambledHadamard.random(shape, 0.25, block=256))
    assert np.sum(matrix**2, axis=0).min() > 0.15
    assert np.sum(matrix.sum(axis=1) ** 2) > 0.1 * matrix.shape[1]


def test_fourier_reads_real_and_imaginary_parts():
    image = np.random.default_rng(0).random((4, 6))
    spectrum = np.fft.fft2(image, norm="ortho")
    truth = [spectrum[0, 0].real, 2**0.5 * spectrum[1, 1].real, 2**0.5 * spectrum[3, 5].imag]
    assert_close(sensing.Fourier((4, 6), [0, 7, 23]).forward(image), truth, 1e-6)


def test_block_patterns_follow_positions_and_column_major_order():
    random = np.random.default_rng(0)
    image, matrix = random.random((4, 6)), random.random((5, 6))
    operator = sensing.Patterns(matrix, (4, 6), block=(2, 3), positions=[(1, 0), (0, 1)], column_major=True)
    truth = [matrix @ image[2:, :3].ravel("F"), matrix @ image[:2, 3:].ravel("F")]
    assert_close(operator.forward(image), truth, 1e-6)


def test_blocks_are_pooled_on_their_own_and_set_the_rate():
    operator = sensing.Patterns(np.eye(4)[:1], (2, 6), block=2, positions=[(0, 0), (0, 2)])
    assert operator.pooled(np.arange(12.0).reshape(2, 6))[0].tolist() == [3.5, 3.5, 0, 0, 7.5, 7.5]
    assert operator.rate == 0.25


@pytest.mark.parametrize("wavelet", ["haar", "db3", "db6"])
def test_wavelets_are_pywavelets_up_to_a_shift(wavelet):
    image, taps = np.random.default_rng(0).random((8, 12)), filter_pair(wavelet)
    shifted = np.roll(image, 1 - taps.shape[1] // 2, (0, 1))
    coarse, (down, across, diagonal) = pywt.dwt2(shifted, wavelet, "periodization")
    assert_close(analyse(image, taps, 1), np.block([[coarse, across], [down, diagonal]]), 1e-6)
    assert_close(synthesise(analyse(image, taps, 2), taps, 2), image, 1e-6)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: sensing.Gaussian.random((1024, 1024), 0.25, block=None), "GiB"),
        (lambda: sensing.WaveletGaussian.random((1024, 1024), 0.25), "GiB"),
        (lambda: sensing.HadamardRows((6, 8), [0]), "powers of two"),
        (lambda: sensing.HadamardRows((4, 4), [1, 16]), "from 0 to 15, not 16"),
        (lambda: sensing.HadamardRows((4, 4), [0.5]), "whole numbers"),
        (lambda: sensing.Patterns(np.ones((3, 15)), (4, 4)), "Nx16"),
        (lambda: sensing.Patterns(np.full((3, 4), np.nan), (2, 2)), "NaN"),
        (lambda: sensing.Patterns(np.ones((3, 4)), (4, 4), block=2, positions=[(0, 0), (0, 0)]), "twice"),
        (lambda: sensing.Pixels.random((10**6, 10**6), 0.1), "limit"),
        (lambda: sensing.Linear(np.ones((3, 4)) * 1j, (2, 2)), "complex"),
        (lambda: sensing.Linear(LinearOperator((4, 4), np.cumsum, dtype=float), (2, 2)), "no adjoint"),
        (lambda: sensing.Linear(LinearOperator((4, 4), np.cumsum, np.cumsum, dtype=float)), "adjoint test"),
    ],
)
def test_bad_operators_are_refused(build, cause):
    with pytest.raises(InputError, match=cause):
        build()
