"""The files that a reconstruction makes: what they can hold, and writing them in bounded memory."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from fewlux import io
from fewlux.core.axes import from_planes, planes_shape
from fewlux.core.errors import InputError, shape_text
from fewlux.core.files import FilePath
from fewlux.core.lazy import whole, within
from fewlux.core.numbers import result_type
from fewlux.io import Picture
from fewlux.io.formats.table import format_of
from fewlux.io.passes import names_of, types_of
from fewlux.io.picture import require_readable_size
from fewlux.io.source import Put
from fewlux.io.writer import write_lazily
from fewlux.pipeline.guards import require_extension
from fewlux.pipeline.planes import Planes, is_clip
from fewlux.pipeline.report import shown_window, write_page
from fewlux.tasks.inputs import read
from fewlux.tasks.result import Result


@dataclass(frozen=True)
class Outputs:
    """Where a result goes, and any others that were asked for. `for_viewing` stretches it to 8 bits."""

    image: FilePath
    uncertainty: FilePath | None = None
    report: FilePath | None = None
    noise_model: FilePath | None = None
    for_viewing: bool = False

    def __post_init__(self) -> None:
        require_extension(self.report, "the report", ".html", ".htm")
        require_extension(self.noise_model, "a noise model", ".npz")

    @property
    def paths(self) -> list[FilePath | None]:
        return [self.image, self.uncertainty, self.report, self.noise_model]

    @property
    def need_uncertainty(self) -> bool:
        return self.uncertainty is not None or self.report is not None

    def hold(self, dtype: str) -> bool:
        """Whether the image's format has this type, and loses nothing."""
        format = format_of(self.image)
        return self.for_viewing or (format is not None and dtype in format.types and not format.lossy)

    def check(self, like: Picture, dtype: DTypeLike | None) -> None:
        """Refuse, before the values are read, files that no result shaped as `like` could go into."""
        self.outline(like, "float32" if dtype is None and self.hold("float32") else dtype)

    def outline(
        self, like: Picture, dtype: DTypeLike | None, blended: Sequence[int] | None = None
    ) -> Picture:
        """That of a result shaped as `like`, in `dtype` or its own type, if the files can hold it.

        `dtype` changes no value outside the `blended` channels: in an EXR, those keep their own types.
        """
        wanted, metadata = result_type(dtype, like.array.dtype), like.metadata
        if dtype is not None and blended is not None:
            wanted, metadata = self._channel_types(like, wanted, set(blended))
        outline = io.outline_of(like.array.shape, wanted, like.named_axes, metadata)
        if self.for_viewing:
            require_readable_size(outline.array.shape)
        _require_holding(self.image, self._as_written(outline))
        if self.uncertainty is not None:
            _require_holding(self.uncertainty, _map_over(outline))
        return outline

    def write(
        self, outline: Picture, image: Planes, uncertainty: Planes | None, scratch: Path | None = None
    ) -> list[np.ndarray]:
        """Write the planes, and give the part of each that a report shows.

        With `scratch`, a folder of tiles, they are read a window at a time. Otherwise a clip is read a frame
        at a time, and anything else whole.
        """
        axes, shown = outline.named_axes, shown_window(image.shape)
        arrays = [image] if uncertainty is None else [image, uncertainty]
        files = [
            (self.image, outline),
            *([(self.uncertainty, _map_over(outline))] if self.uncertainty else []),
        ]
        if scratch is not None and not self.for_viewing:
            for (path, own), planes in zip(files, arrays, strict=False):
                array: Planes = from_planes(planes, axes)
                write_lazily(path, own, array, scratch)
            return [read(planes, shown) for planes in arrays if self.report]

        everything, kept = whole(image.shape[1:]), []
        frames = ((slice(at, at + 1), *everything[1:]) for at in range(image.shape[1]))
        with ExitStack() as stack:
            puts = [stack.enter_context(io.writing(*each)) for each in files[1:]]
            puts.insert(0, stack.enter_context((_viewing if self.for_viewing else io.writing)(*files[0])))
            for window in frames if is_clip(axes) else [everything]:
                parts = [read(planes, window) for planes in arrays]
                for put, part in zip(puts, parts, strict=False):
                    put(from_planes(part, axes))
                if self.report and window[0].start <= shown[0].start < window[0].stop:
                    kept = [part[:, *within(shown, window)].copy() for part in parts]
        return kept

    def write_findings(
        self, outline: Picture, shown: Sequence[np.ndarray], result: Result, settings: Mapping[str, object]
    ) -> None:
        """Write any noise model and report. `shown` is from `write`, and then has any samples and mask."""
        if self.noise_model is not None and result.noise_model is not None:
            result.noise_model.save(self.noise_model)
        elif self.noise_model is not None:
            cause = "the noise was found from place to place, and has no one model"
            warnings.warn(f"{self.noise_model} is not written: {cause}", stacklevel=1)
        if self.report is not None:
            shape = planes_shape(outline.array.shape, outline.named_axes)
            write_page(self.report, outline, shape, shown, result, settings)

    def describe(self, outline: Picture) -> str:
        """The shape, axes and type of what was written, and what its format lost, for the closing line."""
        written = self._as_written(outline)
        own, dtype = types_of(written), written.array.dtype
        as_stored = self._may_be_exr and dtype == np.result_type(*own)
        types = " and ".join(sorted({each.name for each in own})) if as_stored else dtype.name
        text = f"{shape_text(written.array.shape)} ({written.named_axes}) {types}"
        return ", ".join([text, *["scaled for viewing"] * self.for_viewing, *io.losses(self.image, written)])

    @property
    def _may_be_exr(self) -> bool:
        format = format_of(self.image)
        return format is None or format.name == "EXR"

    def _channel_types(
        self, like: Picture, wanted: np.dtype, blended: set[int]
    ) -> tuple[np.dtype, io.Metadata]:
        metadata, types = like.metadata, types_of(like)
        if metadata.format == "EXR" and self._may_be_exr and wanted.name in ("float16", "float32"):
            types = tuple(wanted if channel in blended else own for channel, own in enumerate(types))
            return np.result_type(*types), replace(
                metadata, native={**metadata.native, "channel_types": types}
            )
        for channel, own in enumerate(types):
            if channel not in blended and not np.can_cast(own, wanted):
                raise InputError(
                    f"--dtype {wanted} would change {names_of(like)[channel]}, which holds {own}"
                )
        return wanted, metadata

    def _as_written(self, outline: Picture) -> Picture:
        if not self.for_viewing:
            return outline
        axes = outline.named_axes
        corner = outline.array[tuple(slice(None if letter == "c" else 1) for letter in axes)]
        view, sides = (
            io.for_viewing(replace(outline, array=corner)),
            dict(zip(axes, outline.array.shape, strict=True)),
        )
        shape = tuple(view.channels if letter == "c" else sides[letter] for letter in view.named_axes)
        return io.outline_of(shape, np.uint8, view.axes, view.metadata)


def _require_holding(path: FilePath, outline: Picture) -> None:
    array = outline.array
    io.check_writable(path, array.shape, array.dtype, axes=outline.axes, metadata=outline.metadata)


def _map_over(outline: Picture) -> Picture:
    return io.outline_of(outline.array.shape, np.float32, outline.axes, outline.metadata.geometry())


@contextmanager
def _viewing(path: FilePath, outline: Picture) -> Iterator[Put]:
    """As `io.writing`. One range serves all frames, so they are held until the last has come."""
    frames: list[np.ndarray] = []
    yield frames.append
    io.write(path, io.for_viewing(replace(outline, array=np.concatenate(frames))))
