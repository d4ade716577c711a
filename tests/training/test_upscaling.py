import numpy as np
import pytest
from skimage.data import astronaut

from fewlux.core.job import Job
from fewlux.priors.network import Network, shipped_weights

torch = pytest.importorskip("torch")


def test_the_shipped_graph_is_the_network_that_was_trained_and_it_has_learnt():
    from fewlux.training.crops import Crops
    from fewlux.training.networks import Upscaler
    from fewlux.training.optimising import stacked
    from fewlux.training.upscaling import upscaling_example

    random, crops = np.random.default_rng(0), Crops([[np.float32(astronaut().T / 255)]], [1])
    samples, sigma, description, target, *_ = stacked([upscaling_example(random, crops) for _ in range(12)])
    samples, sigma, target = samples[..., :32, :32], sigma[..., :32, :32], target[..., :96, :96].numpy()
    network = Upscaler()
    network.load_state_dict({name: torch.tensor(each) for name, each in shipped_weights("upscaler").items()})
    inputs = zip(samples.numpy(), sigma.numpy(), description.numpy(), strict=True)
    shipped = np.array([Network().upscale(*each, 1, Job()) for each in inputs])
    np.testing.assert_allclose(shipped, network(samples, sigma, description).detach(), atol=1e-4)
    assert np.mean((shipped - target)[:, 0] ** 2) < 0.8 * np.mean(target[:, 0] ** 2)
