"""What a camera records of an image: immutable linear operators, and measurements taken through them."""

from fewlux.sensing.base import Sensing, adjoint_error
from fewlux.sensing.downsampling import Downsampling
from fewlux.sensing.fourier import Fourier
from fewlux.sensing.gaussian import Gaussian, WaveletGaussian
from fewlux.sensing.hadamard import HadamardRows, ScrambledHadamard
from fewlux.sensing.linear import Linear
from fewlux.sensing.measurement import Measurement
from fewlux.sensing.patterns import Patterns
from fewlux.sensing.pixels import Pixels
from fewlux.sensing.series import Series
from fewlux.sensing.snapshot import Snapshot

__all__ = [
    "Downsampling",
    "Fourier",
    "Gaussian",
    "HadamardRows",
    "Linear",
    "Measurement",
    "Patterns",
    "Pixels",
    "ScrambledHadamard",
    "Sensing",
    "Series",
    "Snapshot",
    "WaveletGaussian",
    "adjoint_error",
]
