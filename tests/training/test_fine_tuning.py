"""Fine-tuning the networks. The clock is replaced by a count of steps, so no result depends on speed."""

import sys

import numpy as np
import pytest
from scipy import ndimage

import fewlux
from fewlux.core.job import Job


@pytest.fixture
def tune(monkeypatch):
    """The prior and its scores after some steps, each of which takes a minute by the training's clock."""
    pytest.importorskip("torch")
    from fewlux.training import fine_tuning, optimising

    taken, step = [], optimising.Trainer.step
    monkeypatch.setattr(optimising.Trainer, "step", lambda *given: taken.append(step(*given)))
    monkeypatch.setattr(fine_tuning, "monotonic", lambda: 60.0 * len(taken))
    monkeypatch.setattr(fine_tuning, "BATCH", 2)
    monkeypatch.setattr(fine_tuning, "PACE", 0.15)
    monkeypatch.setattr(fine_tuning, "ROUNDS", 2)
    monkeypatch.setattr(fine_tuning, "MEMORY", 0.5)
    monkeypatch.setattr(optimising, "FRESH", 2)
    monkeypatch.setattr(optimising, "WARM_UP_STEPS", 1)
    monkeypatch.setattr("fewlux.tasks.train_network.MOST_SCORED", 4)

    def run(images, steps, **options):
        scores = {}
        taken.clear()
        options = {"method": "network", "threads": 1, "on_round": scores.__setitem__} | options
        prior = fewlux.train(images, minutes=steps, **options)
        assert (len(taken), list(scores)) == (steps, [0, 1, 2])
        return prior, list(scores.values())

    return run


def speckle(seed, shape=(64, 192)):
    """A smooth field under grain that no sample can foretell, which is unlike a photograph."""
    random = np.random.default_rng(seed)
    return 128 + 300 * ndimage.gaussian_filter(random.normal(size=shape), 4) + random.normal(0, 20, shape)


def weakened(architecture):
    """A network that does half of what it should, so a few steps gain however good the shipped one is."""
    weights = fewlux.Network().weights_of(architecture)
    halved = {name: array / 2 for name, array in weights.items() if ".tail." in name}
    return fewlux.Network({architecture: weights | halved})


@pytest.mark.parametrize("rate", [1, 0.4], ids=["clean images", "sparse scans"])
def test_the_inpainter_gains_on_another_such_image(tune, rate, sampled, score):
    start = weakened("inpainter")
    prior, scores = tune(np.ma.masked_array(speckle(0), ~sampled((64, 192), rate)), 8, extend=start)
    truth, known = speckle(1), sampled((64, 192), 0.3)
    first = fewlux.inpaint(truth, known, method="delaunay", dtype="float32")[None]
    # The networks' own answers, with no other candidate blended in.
    answers = (each.inpaint(first, known[None], 0 * first, 1, Job())[0] for each in (start, prior))
    before, after = (score(truth[~known], answer[~known]) for answer in answers)
    assert after > before + 0.05
    assert scores[-1] > scores[0]


@pytest.mark.parametrize("in_pairs", [False, True], ids=["clean images", "pairs of shots"])
def test_the_denoiser_gains_on_another_such_image(tune, in_pairs, grey, score):
    start, random = weakened("denoiser"), np.random.default_rng(0)
    example = np.hstack([grey[:64], grey[32:]])
    first, second = random.normal(example, 25, (2, *example.shape))
    given = {"images": first, "pairs": second} if in_pairs else {"images": example, "task": "denoise"}
    prior, scores = tune(steps=8, extend=start, **given)
    noisy = random.normal(grey.T, 25)
    before, after = (
        score(grey.T, fewlux.denoise(noisy, noise=25, prior=each, effort="fast")) for each in (start, prior)
    )
    assert after > before + 0.3
    assert scores[-1] > scores[0]


def test_a_pair_is_cut_into_the_components_that_the_denoiser_sees(colour):
    pytest.importorskip("torch")
    from fewlux.tasks.training_pairs import Pair

    levels = np.array([5, 10, 20])[:, None, None]
    truth = np.moveaxis(colour, -1, 0)
    first, second = truth + levels * np.random.default_rng(0).normal(size=(2, *truth.shape))
    for piece in Pair({"image": first}, {"image": second}).cut((slice(0, 96), slice(0, 112))):
        noisy, sigma, target = piece.planes
        differences = ((noisy - target) / sigma).reshape(3, -1)
        assert np.cov(differences) / 2 == pytest.approx(np.eye(3), abs=0.45)


def test_training_that_harms_is_thrown_away(tune, monkeypatch, grey):
    monkeypatch.setattr("fewlux.training.fine_tuning.PACE", 50)
    prior, scores = tune([grey, grey.T], 2)
    assert (prior.weights, len(set(scores))) == ({}, 1)


def test_one_file_holds_both_networks_and_nothing_but_weights(tune, sampled):
    import torch

    threads, state, shown = torch.get_num_threads(), torch.get_rng_state(), []
    inpainter, scores = tune(speckle(0), 2, extend=weakened("inpainter"), progress=shown.append)
    fewlux.Network(inpainter.weights | weakened("denoiser").weights).save("prior.npz")
    both = tune(np.array([speckle(0), speckle(1)]), 2, task="denoise", extend="prior.npz", axes="cyx")[0]
    both.save("prior.npz")
    with np.load("prior.npz", allow_pickle=False) as file:
        assert {name.split("/")[0] for name in file} == {"format_version", "kind", "inpainter", "denoiser"}

    # The score that was reported last is that of the weights that were kept.
    assert tune(speckle(0), 1, extend="prior.npz")[1][0] == pytest.approx(scores[-1], abs=1e-4)
    assert shown == [0, 0.5, 1]
    assert torch.get_num_threads() == threads
    assert torch.equal(torch.get_rng_state(), state)


def test_the_sample_is_bounded_and_shares_no_pixel_with_what_is_held_out(monkeypatch):
    pytest.importorskip("torch")
    from fewlux.tasks import training_pieces
    from fewlux.training.own_examples import Piece

    monkeypatch.setattr(training_pieces, "MOST_VALUES", 50_000)
    places = np.broadcast_to(np.arange(70 * 600).reshape(70, 600), (1, 40, 70, 600))
    images = [(places.shape, lambda window: [Piece(places[:, *window][:, 0])])] * 3
    parts = training_pieces.draw_pieces(images, np.random.default_rng(0))
    training, held_out = (np.concatenate([piece.planes.ravel() for piece in part]) for part in parts)
    assert 25_000 < len(training) <= 50_000
    assert len(held_out)
    assert not np.isin(held_out, training).any()


@pytest.mark.parametrize(
    ("images", "options", "cause"),
    [
        ([], {}, "needs an image of 64x128"),
        ([speckle(0, (100, 100))], {}, "or two of 64x64"),
        ([np.ones((200, 200))], {}, "flat"),
        ([np.where(np.eye(200), np.nan, speckle(0, (200, 200)))], {"task": "denoise"}, "incomplete"),
        ([np.where(speckle(1) > 205, speckle(0), np.nan)], {}, "too sparse"),
        ([speckle(0), np.ones((9, 9, 9))], {}, "image 2: cannot tell the axes"),
        ([speckle(0)], {"pairs": []}, "one second shot for each"),
        ([speckle(0)], {"pairs": [speckle(0)]}, "pair 1: its two shots are the same"),
        ([speckle(0)], {"pairs": [speckle(1).T]}, "differ in size"),
    ],
)
def test_images_that_teach_nothing_are_refused(images, options, cause):
    pytest.importorskip("torch")
    with pytest.raises(fewlux.InputError, match=cause):
        fewlux.train(images, method="network", minutes=1e-9, **options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"task": "upscale"}, "task must be"),
        ({"task": "inpaint", "pairs": []}, "for the task 'denoise'"),
        ({"minutes": 0}, "minutes must be"),
        ({"minutes": np.nan}, "minutes must be"),
        ({"count": 4}, "not for the method 'network'"),
        ({"extend": fewlux.NoiseModel()}, "kind 'network'"),
        ({"method": "auto", "minutes": 1}, "are for the method 'network'"),
        ({}, r"the train extra: pip install '\.\[train\]'"),
    ],
)
def test_bad_options_are_refused_without_pytorch(options, cause, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(fewlux.InputError, match=cause):
        fewlux.train([speckle(0)], **{"method": "network"} | options)
