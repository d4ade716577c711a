import numpy as np
import pytest

import fewlux
from fewlux.sensing import Patterns

BINARY = Patterns(np.random.default_rng(0).integers(2, size=(800, 48 * 48)), (48, 48))


@pytest.mark.filterwarnings("ignore:the readings do not fit")
@pytest.mark.parametrize(("sensing", "snr_db"), [(BINARY, 25), (BINARY, 40), ("hadamard", 5)])
def test_the_default_holds_where_noise_rivals_the_image(grey, score, sensing, snr_db):
    image = grey[::2, :96:2]
    taken = fewlux.measure(image, sensing, snr_db=snr_db)
    assert score(image, fewlux.recover(taken)) > score(image, fewlux.recover(taken, method="tv"))
