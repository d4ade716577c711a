import numpy as np
import pytest
from scipy.ndimage import convolve, gaussian_filter

from fewlux.sensing import adjoint_error
from fewlux.sensing.downsampling import Downsampling

random = np.random.default_rng(0)
IMAGE = random.random((20, 23))
KERNELS = {"separable": np.outer([1, 4, 2], [1, 2, 5, 3, 1]), "general": random.random((5, 3))}


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("scale", [1, 2, 3])
def test_a_kernel_is_a_convolution_with_replicated_borders(name, scale):
    kernel = KERNELS[name]
    sensing = Downsampling(IMAGE.shape, scale, kernel=kernel, align="corner")
    expected = convolve(IMAGE, kernel / kernel.sum(), mode="nearest")[::scale, ::scale]
    np.testing.assert_allclose(sensing.forward(IMAGE).reshape(sensing.small), expected, atol=1e-5)
    assert adjoint_error(sensing) < 1e-4


def test_an_even_kernel_covers_the_cell_of_a_centred_sample():
    kernel, image = np.array([[0.1, 0.4], [0.3, 0.2]]), IMAGE[:, :22]
    expected = np.einsum("yixj,ij->yx", image.reshape(10, 2, 11, 2), kernel[::-1, ::-1])
    np.testing.assert_allclose(
        Downsampling(image.shape, 2, kernel=kernel).forward(image), expected.ravel(), atol=1e-5
    )


def test_blur_is_a_gaussian():
    taken = Downsampling(IMAGE.shape, 2, blur=1.3, align="corner").forward(IMAGE)
    np.testing.assert_allclose(
        taken, gaussian_filter(IMAGE, 1.3, mode="nearest")[::2, ::2].ravel(), atol=1e-4
    )


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
@pytest.mark.parametrize("uneven", [False, True])
def test_the_data_step_matches_a_dense_solve(kernel, uneven):
    sensing, random = Downsampling((12, 15), 1.5, kernel=kernel), np.random.default_rng(1)
    matrix = sensing.forward(np.eye(180).reshape(-1, 12, 15)).T.astype(float)
    residual, variances = random.standard_normal(sensing.count), np.ones(sensing.count, np.float32)
    if uneven:
        variances[:] = random.choice([0.2, 1, 5, np.inf], sensing.count)
        sensing = sensing.with_variances(variances[np.newaxis])
    known = np.isfinite(variances)
    rows = matrix[known]
    expected = rows.T @ np.linalg.solve(rows @ rows.T + np.diag(0.01 * variances[known]), residual[known])
    assert np.linalg.norm(sensing.correct(residual, 0.01).ravel() - expected) < 5e-3 * np.linalg.norm(
        expected
    )
