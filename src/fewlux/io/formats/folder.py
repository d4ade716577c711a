"""A folder with one image file for each frame, slice, band or view."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewlux.core.errors import InputError, shape_text
from fewlux.core.files import is_protected, publish, publish_into, set_aside, temporary_path
from fewlux.io.formats.numbering import arrange
from fewlux.io.formats.table import FORMATS, format_of
from fewlux.io.metadata import Metadata
from fewlux.io.passes import names_of
from fewlux.io.picture import Picture
from fewlux.io.reader import images_in, read
from fewlux.io.source import Put, Source, outline_of
from fewlux.io.writer import write

STEMS = {"t": "frame", "z": "slice"}
# One metadata stands for all the files, so it has these only if they agree.
PER_FILE = {"georeference": "georeferencing", "origin": "origins", "no_data": "no-data values"}


def open_source(folder: Path, axes: str | None) -> Source:
    """Reads every file once, so that one that does not fit is found before the work.

    Of `axes`, only the letters before y count: they are those that run across the files.
    """
    outer = (axes or "").lower().partition("y")[0]
    if axes and outer not in ("uv", "vu", "c", *STEMS):
        raise InputError(f"the axes of a folder begin with t, z, c or uv, and {axes!r} does not")
    if not (images := images_in(folder)):
        raise InputError("it holds no image files")
    paths, counts = arrange(images, len(outer) == 2 if outer else None)
    first = _image(paths[0])
    headers, metadata = [first.metadata.native.get("parts")], first.metadata
    for path in paths[1:]:
        if (kind := _kind(image := _image(path))) != _kind(first):
            raise InputError(f"{path.name} is {kind}, but {paths[0].name} is {_kind(first)}")
        if outer != "c" and first.metadata.format == "EXR" and names_of(image) != names_of(first):
            raise InputError(f"{path.name} has other channels than {paths[0].name}")
        headers.append(image.metadata.native.get("parts"))
        metadata = _in_common(metadata, first.metadata, image.metadata)
    grid = np.array(paths).reshape(counts)

    def frames() -> Iterator[np.ndarray]:
        for part in grid:
            yield np.stack([_image(path).array for path in part]) if grid.ndim > 1 else _image(part).array

    letters = (outer or ("t", "uv")[grid.ndim - 1]) + first.named_axes
    metadata = replace(metadata, file_names=tuple(path.name for path in paths))
    if all(headers):
        # Each frame of a render has its own time, camera and Cryptomatte manifest.
        metadata = replace(metadata, native={**metadata.native, "parts_by_file": tuple(headers)})
    return Source(outline_of((*counts, *first.array.shape), first.array.dtype, letters, metadata), frames)


def _in_common(common: Metadata, first: Metadata, other: Metadata) -> Metadata:
    for name, words in PER_FILE.items():
        # As text, NaN equals itself.
        if repr(getattr(first, name)) != repr(getattr(other, name)):
            common = replace(common, **{name: getattr(Metadata(), name)}).dropping(f"the files' own {words}")
    return common.dropping(*other.dropped)


def _image(path: Path) -> Picture:
    picture = read(path)
    if not set(picture.axes or "t") <= set("yxc"):
        raise InputError(f"{path.name} is a stack of {shape_text(picture.array.shape)}, not a single image")
    return replace(picture, array=picture.in_order_of("yxc"), axes="yxc"[: picture.array.ndim])


def _kind(picture: Picture) -> str:
    return f"{shape_text(picture.array.shape)} {picture.array.dtype}"


def first_file(outline: Picture) -> tuple[str, Picture]:
    """The name and the outline of the first file that `outline` is written as."""
    return file_names(outline)[0], _outline_of_one(outline)


def _outline_of_one(outline: Picture) -> Picture:
    outer = outline.named_axes.index("y")
    return outline_of(
        outline.array.shape[outer:], outline.array.dtype, outline.named_axes[outer:], outline.metadata
    )


def _extension(image: Picture) -> str:
    """That of the files that it came from, or else PNG's, if they hold it whole; otherwise TIFF's."""
    metadata = image.metadata
    # PNG would change what the last channel means, or lose what places its values.
    has_other_alpha = metadata.premultiplied or (image.channels in (2, 4) and metadata.denies_alpha)
    is_measured = any(each.is_instrument for each in FORMATS if each.name == metadata.format)
    needs_tiff = has_other_alpha or is_measured or metadata.held() & {"georeference", "no_data", "spectrum"}
    for name in (*metadata.file_names[:1], "a.tif" if needs_tiff else "a.png"):
        if (format := format_of(name)) and not format.lossy and not format.obstacle(image):
            return Path(name).suffix
    return ".tif"


def file_names(outline: Picture) -> list[str]:
    """The names that `outline` is written under: those that it came from, where it came from a folder."""
    axes = outline.named_axes
    outer = axes.index("y")
    counts, suffix = outline.array.shape[:outer], _extension(_outline_of_one(outline))
    own = [Path(name) for name in outline.metadata.file_names]
    if len(own) == np.prod(counts):
        stems = [path.stem for path in own]
    elif outer == 2:
        stems = [f"view_{row:02}_{column:02}" for row, column in np.ndindex(counts)]
    else:
        stems = [f"{STEMS[axes[0]]}_{index:0{max(4, len(str(counts[0])))}}" for index in range(counts[0])]
    return [stem + suffix for stem in stems]


def _in_the_way(folder: Path, names: list[str]) -> set[str]:
    """Images of other names would pass for frames of the result, and they are not ours to delete."""
    if not folder.is_dir():
        return set()
    strays = {path.name for path in images_in(folder)} - set(names)
    return strays | {name for name in names if (folder / name).is_dir()}


def prepare(folder: Path, outline: Picture) -> Picture:
    """Refuse a folder whose contents would be mixed up with the result, unless that is then kept nearby."""
    if not is_protected(folder) and (taken := _in_the_way(folder, file_names(outline))):
        raise InputError(f"it holds {min(taken)}, which is not part of this result; choose a new folder")
    return outline


@contextmanager
def writing(folder: Path, outline: Picture) -> Iterator[Put]:
    """Nothing appears in `folder` until every file has been written."""
    names, outer = file_names(outline), outline.named_axes.index("y")
    waiting = enumerate(names)
    native = outline.metadata.native
    headers = native.get("parts_by_file", ())

    def put(frames: np.ndarray) -> None:
        for index in np.ndindex(frames.shape[:outer]):
            (number, name), metadata = next(waiting), outline.metadata
            if len(headers) == len(names):
                metadata = replace(metadata, native={**native, "parts": headers[number]})
            try:
                write(temporary / name, frames[index], axes=outline.named_axes[outer:], metadata=metadata)
            except OSError as error:
                raise OSError(str(error).removeprefix(f"cannot write {temporary / name}: ")) from error

    with temporary_path(folder.resolve() if folder.is_dir() else folder.resolve().parent) as temporary:
        temporary.mkdir()
        yield put
        if is_protected(folder) and _in_the_way(folder, names):
            raise set_aside(temporary, folder)
        if folder.is_dir():
            publish_into(temporary, folder)
        else:
            publish(temporary, folder)
