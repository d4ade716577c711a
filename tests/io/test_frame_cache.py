"""Windows of frames that can only be decoded in order."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fewlux import InputError
from fewlux.io import Source, outline_of

CLIP = np.arange(600 * 6).reshape(600, 2, 3)


def opened(decoded, damaged=None):
    def frames():
        for number, frame in enumerate(CLIP):
            if number == damaged:
                raise InputError("it is damaged")
            decoded.append(number)
            yield frame

    return Source(outline_of(CLIP.shape, CLIP.dtype, "tyx"), frames).lazily()


def test_any_window_in_any_order():
    lazy, random = opened([]), np.random.default_rng(0)
    for _ in range(30):
        window = tuple(slice(*sorted(random.choice(n + 1, 2, replace=False))) for n in CLIP.shape)
        assert_array_equal(np.asarray(lazy[window]), CLIP[window], strict=True)


@pytest.mark.parametrize("back", [3, 20])
def test_a_pass_that_looks_back_decodes_each_frame_about_once(back):
    lazy = opened(decoded := [])
    for _ in range(2):
        for first in range(0, len(CLIP), 24):
            np.asarray(lazy[first : first + 27])
            np.asarray(lazy[max(0, first - back)])
    assert len(decoded) < 2.2 * len(CLIP)


def test_every_reader_meets_the_damage():
    lazy = opened([], damaged=5)
    for _ in range(2):
        with pytest.raises(InputError, match="damaged"):
            np.asarray(lazy[3:9])
