import numpy as np
import pytest

import fewlux
from fewlux.core.archive import FORMAT_VERSION


def weave(seed):
    """A texture unlike any photograph."""
    y, x = np.indices((72, 72)) + np.random.default_rng(seed).integers(99, size=(2, 1, 1))
    return 255.0 * ((y * y % 5 + x * x % 7) % 3 == 0)


@pytest.fixture(scope="module", params=["auto", "subspace"])
def trained(request):
    """A method's name, and its shipped prior extended to the weave."""
    return request.param, fewlux.train(map(weave, range(2)), method=request.param, extend="shipped", count=4)


@pytest.mark.parametrize("method", ["auto", "subspace"])
def test_the_objective_falls(grey, method):
    reported = []
    prior = fewlux.train([grey], method=method, count=4, on_round=lambda _, value: reported.append(value))
    assert reported == prior.objective.tolist()
    assert reported[-1] < reported[len(reported) // 2] <= reported[1] < reported[0]


def test_extending_helps_on_such_images(trained, sampled, score):
    method, prior = trained
    truth, options = weave(9), {"known": sampled((72, 72), 0.6), "effort": "fast"}
    options["method"] = method.replace("auto", "patches")
    assert (
        score(truth, fewlux.inpaint(truth, prior=prior, **options))
        > score(truth, fewlux.inpaint(truth, **options)) + 1.5
    )


def test_a_saved_prior_opens_whole_with_no_pickle(trained, tmp_path, grey, sampled):
    method, prior = trained
    prior.save(tmp_path / "prior.npz")
    with np.load(tmp_path / "prior.npz", allow_pickle=False) as file:
        assert file["format_version"] == FORMAT_VERSION
    results = [
        fewlux.inpaint(grey, sampled(grey.shape, 0.5), method=method, effort="fast", prior=each, dtype=float)
        for each in (prior, tmp_path / "prior.npz")
    ]
    assert np.abs(results[0] - results[1]).mean() < 0.1


def test_a_prior_of_the_wrong_kind_is_refused(trained, grey, sampled):
    method, prior = trained
    for other in {"auto", "subspace", "delaunay"} - {method}:
        with pytest.raises(ValueError, match="prior"):
            fewlux.inpaint(grey, sampled(grey.shape, 0.5), method=other, prior=prior)


def test_damaged_and_newer_files_are_refused(trained, tmp_path):
    path = tmp_path / "prior.npz"
    trained[1].save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(ValueError, match="truncated"):
        fewlux.load(path)
    np.savez(path, **arrays | {"format_version": FORMAT_VERSION + 1})
    with pytest.raises(ValueError, match="newer"):
        fewlux.load(path)
    np.savez(path, **arrays | {"lefts": np.ones((2, 3)), "factors": np.ones((2, 3))})
    with pytest.raises(ValueError, match="damaged"):
        fewlux.load(path)


def test_extending_leaves_the_old_pairs_as_they_are(colour, grey):
    old = fewlux.train(colour[:30, :30], method="subspace", count=2, joint=True)
    new = fewlux.train(colour[30:60, :30], extend=old)
    assert (new.lefts.shape, new.rights.shape) == ((10, 12, 12), (10, 36, 36))
    np.testing.assert_array_equal(new.rights[:2], old.rights)
    with pytest.raises(ValueError, match="channels"):
        fewlux.train([grey], extend=old)


@pytest.mark.parametrize(
    ("images", "cause"),
    [([], "complete patch"), ([np.ones((5, 5))], "complete patch"), ([np.ones((40, 40))], "flat")],
)
def test_nothing_to_learn_from(images, cause):
    with pytest.raises(ValueError, match=cause):
        fewlux.train(images)


def test_a_mixture_that_rounding_left_indefinite_is_saved():
    covariance = np.diag(np.r_[-1e-4, np.ones(255)])
    fewlux.Mixture(covariance[None], [1.0], np.zeros(1)).save("edge.npz")
    np.testing.assert_allclose(fewlux.load("edge.npz").covariances[0], covariance, atol=2e-3)
