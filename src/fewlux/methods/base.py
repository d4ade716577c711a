"""What a method is: something that is fitted once, on crops of the data, and then applied to any tile."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from fewlux.core.job import Job
from fewlux.core.observation import Apply, Observation

if TYPE_CHECKING:
    from fewlux.sensing.footprints import Degradation


@dataclass(frozen=True)
class Summary:
    """What a method may know of the whole image when it is fitted.

    Attributes
    ----------
    shape : tuple of int
        That of its planes: ``(c, y, x)``, ``(c, t, y, x)`` or ``(c, u, v, y, x)``.
    rate : float
        The share of its values that is known.
    shared : bool
        Whether all channels have one mask.
    noisy, noise_is_fitted, noise_is_mapped : bool
        Whether the samples have noise, whether that was found from the data, and whether a map or counts make
        it differ from place to place.
    prior : object
        The user's prior, or None. A function comes as a `Prior`.
    crops : callable
        It gives a few `Observation` objects from all over the image, in random order. There may be none.
    degradation : Degradation or None
        For `upscale`, the blur and the decimation.
    """

    shape: tuple[int, ...]
    rate: float = 1.0
    shared: bool = True
    noisy: bool = False
    noise_is_fitted: bool = False
    noise_is_mapped: bool = False
    prior: Any = None
    crops: Callable[[], Iterable[Observation]] = tuple
    degradation: "Degradation | None" = None

    @property
    def channels(self) -> int:
        return self.shape[0]

    @property
    def outer(self) -> tuple[int, ...]:
        """Nothing for a still, the frames of a sequence, or the grid of a light field's views."""
        return self.shape[1:-2]


class Method(Protocol):
    """A method of `inpaint` or `denoise`. Any object with these two members can be passed as ``method=``.

    Examples
    --------
    >>> import numpy as np, fewlux
    >>> class Mean:
    ...     halo = 0
    ...     def fit(self, summary, job):
    ...         level = np.mean([crop.values[crop.known].mean() for crop in summary.crops()])
    ...         return lambda tile, job: np.where(tile.known, tile.values, level)
    >>> fewlux.inpaint(np.array([[1, np.nan, 3]]), method=Mean())
    array([[1., 2., 3.]])
    """

    @property
    def halo(self) -> int:
        """How many pixels round a tile it needs to see."""

    def fit(self, summary: Summary, job: Job) -> Apply:
        """A function from a tile's `Observation` and a job to the tile's planes.

        To run on a cluster, it must be possible to pickle it.
        """
