import numpy as np
import pytest

import fewlux
from fewlux.core.job import Job
from fewlux.priors.base import Noisy
from fewlux.priors.network import shipped_weights


@pytest.fixture
def noisy(colour):
    return np.random.default_rng(0).normal(np.moveaxis(colour[:45, :59], -1, 0) / 255, 0.1).astype(np.float32)


@pytest.mark.parametrize("architecture", ["denoiser", "inpainter"])
def test_the_shipped_graph_is_the_network_that_was_trained(noisy, architecture):
    torch = pytest.importorskip("torch")
    from fewlux.training import networks

    module = getattr(networks, architecture.title())()
    module.load_state_dict({name: torch.tensor(each) for name, each in shipped_weights(architecture).items()})
    planes = noisy[:, :40, :56]
    # These keep the denoiser's answer inside the range to which it is held.
    planes[:, 0, :2] = -2, 3
    sigma = np.full_like(planes, 0.1)
    if architecture == "denoiser":
        inputs = planes, sigma, np.ones((3, 15), np.float32)
        ours = fewlux.Network().denoise(Noisy(planes, 0.01), Job())
    else:
        inputs = planes, np.float32(planes > 0.5), sigma[:1]
        ours = fewlux.Network().inpaint(*inputs, 1, Job())
    with torch.no_grad():
        theirs = module(*(torch.tensor(each)[None] for each in inputs))[0].numpy()
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_the_shipped_graph_for_renders_is_the_network_that_was_trained(noisy):
    torch = pytest.importorskip("torch")
    from fewlux.training.networks import RenderDenoiser

    module, weights = RenderDenoiser(), shipped_weights("render-denoiser")
    module.load_state_dict({name: torch.tensor(each) for name, each in weights.items()})
    radiance = np.square(noisy[:, :40, :56])
    guides = {
        "counts": np.float32(radiance[:1] > 0.1),
        "albedo": radiance[::-1] / 2,
        "geometry": radiance - 1,
    }
    with torch.no_grad():
        theirs = module(*(torch.tensor(each)[None] for each in (radiance, *guides.values())))[0].numpy()
    ours, quick = (
        fewlux.Network().clean_render(radiance, guides, 1, Job(effort=effort))
        for effort in ("balanced", "fast")
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
    # Eight bits round, but by far less than the noise that is removed.
    assert np.std(quick - theirs) < 0.2 * np.std(np.log1p(np.sqrt(radiance)) - theirs)


def test_each_of_the_eight_turns_is_another_estimate_of_the_same(noisy, grey):
    truth = grey[:45, :59] / 255
    planes = np.float32(np.random.default_rng(0).normal(truth, 0.1))[None]
    estimates = [fewlux.Network().denoise(Noisy(planes, 0.01, turn=turn), Job()) for turn in range(8)]
    assert len({each.tobytes() for each in estimates}) == 8
    assert max(np.std(each - truth) for each in estimates) < 0.06


def test_a_file_holds_weights_that_are_then_used(grey):
    silent = {
        name: each * (not name.startswith("body.tail")) for name, each in shipped_weights("denoiser").items()
    }
    fewlux.Network({"denoiser": silent}).save("silent.npz")
    planes = np.float32(grey / 255)[None]
    np.testing.assert_array_equal(fewlux.load("silent.npz").denoise(Noisy(planes, 0.01), Job()), planes)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ({"painter": {"head": np.ones(2)}}, "no architecture 'painter'"),
        ({"denoiser": {"head": np.ones(2)}}, "it has no"),
        ({"denoiser": dict.fromkeys(shipped_weights("denoiser"), np.ones(2))}, "do not fit"),
    ],
)
def test_a_file_of_other_weights_is_refused(weights, cause):
    fewlux.Network(weights).save("odd.npz")
    with pytest.raises(fewlux.InputError, match=cause):
        fewlux.load("odd.npz")
