"""Video containers, through PyAV: their frames, and when each is shown."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from itertools import count, pairwise
from math import lcm
from pathlib import Path
from typing import Any

import numpy as np

from fewlux.core.errors import InputError, missing_extra, shape_text
from fewlux.io.formats.video.truncation import is_cut_short
from fewlux.io.metadata import Metadata
from fewlux.io.picture import Picture, require_readable_size
from fewlux.io.source import Put, Source, outline_of
from fewlux.io.threads import file_threads

try:
    import av

    from fewlux.io.formats.video.frames import (
        FULL_RANGE,
        Encoding,
        colour_tags,
        is_colourless,
        orientation_of,
        to_array,
    )
except ImportError as error:
    raise missing_extra("video files need PyAV", "video") from error

USUAL_RATE = Fraction(25)
# FFmpeg's field orders: 0 is unknown, 1 is progressive, and the rest are interlaced.
TOP_FIELD_FIRST = 2
# Naming the demuxers keeps a playlist with a video's extension from opening other files.
DEMUXERS = {"format_whitelist": "matroska,mov,yuv4mpegpipe"}
# A title need not be UTF-8. PyAV 19 accepts that by itself, and has no option for it.
LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
Y4M = "yuv4mpegpipe"
MUXERS = {".mkv": "matroska", ".mp4": "mp4", ".y4m": Y4M}
# More players know H.264 than FFV1, but it holds neither alpha nor 16 bits.
H264_ENCODERS = {"bgr0": "libx264rgb", "yuv444p": "libx264", "gray": "libx264"}


def open_source(path: Path) -> Source:
    """Decodes the file once, so that damage is found before the work and the frames are counted."""
    times, colourless = [], True
    with _opened(path) as stream:
        for number, frame in enumerate(_decoded(stream, path)):
            if not number:
                first = frame
            if (frame.height, frame.width) != (first.height, first.width):
                sizes = [shape_text((each.height, each.width)) for each in (frame, first)]
                raise InputError(f"frame {number} is {sizes[0]}, but those before it are {sizes[1]}")
            colourless = colourless and is_colourless(frame)
            times.append(None if frame.pts is None else frame.pts * stream.time_base)
        if not times:
            raise InputError("it is truncated or damaged: it holds no frames")
        example = to_array(first, colourless)
        metadata = _timed(_metadata(stream, first, example), times, stream)

    def frames() -> Iterator[np.ndarray]:
        with _opened(path) as stream:
            yield from (to_array(frame, colourless) for frame in _decoded(stream, path))

    axes = "tyxc"[: example.ndim + 1]
    return Source(outline_of((len(times), *example.shape), example.dtype, axes, metadata), frames)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    if is_cut_short(path):
        raise InputError("it is truncated")
    try:
        # An absolute path is never taken for the name of a protocol.
        with av.open(str(path.absolute()), container_options=DEMUXERS, **LENIENT_TAGS) as file:
            stream: Any = file.streams.best("video")
            if stream is None or stream.codec_context is None:
                raise InputError("it holds no video that can be decoded")
            require_readable_size((stream.codec_context.height, stream.codec_context.width))
            stream.codec_context.options = {"err_detect": "crccheck+explode"}
            stream.codec_context.thread_count = file_threads.get()
            yield stream
    except av.FFmpegError as error:
        raise InputError(f"it is truncated, damaged or not a video ({error.strerror})") from error


def _decoded(stream: Any, path: Path) -> Iterator[Any]:
    end = 0
    for packet in stream.container.demux(stream):
        end = max(end, (packet.pos or 0) + packet.size)
        frames = packet.decode()
        if packet.is_corrupt or any(frame.is_corrupt for frame in frames):
            raise InputError("it is truncated or damaged")
        yield from frames
    if stream.container.format.name == Y4M and end < path.stat().st_size:
        raise InputError("it is truncated: its last frame is incomplete")


def _metadata(stream: Any, frame: Any, array: np.ndarray) -> Metadata:
    aspect, orientation = Fraction(stream.sample_aspect_ratio or 1), orientation_of(frame)
    others = stream.container.streams
    facts = {"aspect": 1 / aspect if orientation >= 5 else aspect, "sound": bool(others.audio)}
    dropped = ["the subtitles"] * bool(others.subtitles) + ["the other video streams"] * (
        len(others.video) > 1
    )
    order = int(stream.codec_context.field_order)
    if order >= TOP_FIELD_FIRST or frame.interlaced_frame:
        # Once a frame is turned or upside down, its fields are no longer the rows that the flag means.
        facts |= {"field_order": max(order, TOP_FIELD_FIRST)} if orientation <= 2 else {}
        dropped += ["the interlacing"] * (orientation > 2)
    alpha = array.shape[2:] == (4,)
    tags = colour_tags(frame) | facts
    return Metadata(alpha=alpha, premultiplied=False if alpha else None, video=tags, dropped=tuple(dropped))


def _timed(metadata: Metadata, times: list[Any], stream: Any) -> Metadata:
    """`metadata` with the frame rate, and each frame's time if that rate does not give them."""
    rates = [rate for rate in (stream.guessed_rate, stream.average_rate) if rate] or [USUAL_RATE]
    if None in times or any(later <= earlier for earlier, later in pairwise(times)):
        return replace(metadata, frame_rate=rates[0])
    for rate in rates:
        # Times are rounded to the file's clock, whose tick may be as long as a frame.
        slack = min(stream.time_base, 1 / (2 * rate))
        if all(abs(time - times[0] - index / rate) <= slack for index, time in enumerate(times)):
            return replace(metadata, frame_rate=rate)
    mean_rate = ((len(times) - 1) / (times[-1] - times[0])).limit_denominator(1001)
    return replace(metadata, frame_rate=mean_rate, frame_times=tuple(times))


def _lossless_codec(muxer: str, encoding: Encoding, outline: Picture) -> tuple[str, dict[str, str]]:
    if muxer == Y4M:
        return "wrapped_avframe", {}
    # H.264 returns grey as luma, and luma of a limited range is stretched as it is read.
    stretched = encoding.pixels == "gray" and encoding.tags["color_range"] != FULL_RANGE
    # x264 flags only what it has itself coded as fields.
    interlaced = "field_order" in outline.metadata.video
    if muxer == "mp4" and encoding.pixels in H264_ENCODERS and not stretched and not interlaced:
        return H264_ENCODERS[encoding.pixels], {"qp": "0", "preset": "veryfast", "tune": "zerolatency"}
    # Its later versions cut every frame into at least two columns.
    return "ffv1", {} if outline.array.shape[2] > 1 else {"level": "1"}


def describe(path: Path, outline: Picture) -> list[str]:
    """What writing `outline` to `path` assumes or rounds."""
    metadata, is_y4m = outline.metadata, MUXERS[path.suffix.lower()] == Y4M
    rate = f"{float(metadata.frame_rate or USUAL_RATE):.5g} frames a second"
    rate += " on average" * bool(metadata.frame_times)
    return [rate, "rounded to YUV 4:4:4"] if Encoding.of(outline, y4m=is_y4m).is_yuv else [rate]


def kept(path: Path, outline: Picture) -> set[str]:
    names = {"frame_rate", "video"}
    return names if MUXERS[path.suffix.lower()] == Y4M else names | {"frame_times", "colour_tags"}


@contextmanager
def writing(path: Path, outline: Picture) -> Iterator[Put]:
    muxer, metadata = MUXERS[path.suffix.lower()], outline.metadata
    encoding = Encoding.of(outline, y4m=muxer == Y4M)
    rate = Fraction(metadata.frame_rate or USUAL_RATE).limit_denominator(10**6)
    times = () if muxer == Y4M else metadata.frame_times
    tick = Fraction(1, lcm(*(time.denominator for time in times))) if times else 1 / rate
    stamps = (int(time / tick) for time in times) if times else count()
    # Y4M counts more than 8 bits as unofficial.
    with av.open(str(path.absolute()), "w", muxer, container_options={"strict": "unofficial"}) as file:
        codec, options = _lossless_codec(muxer, encoding, outline)
        stream: Any = file.add_stream(codec, rate, options, time_base=tick)
        context = stream.codec_context
        context.height, context.width = outline.array.shape[1:3]
        context.pix_fmt, context.time_base, context.thread_count = encoding.pixels, tick, 1
        context.sample_aspect_ratio = Fraction(metadata.video.get("aspect", 1))
        if "field_order" in metadata.video:
            context.field_order = metadata.video["field_order"]
        for name, value in encoding.tags.items():
            setattr(context, name, value)

        def mux(packets: list[Any]) -> None:
            for packet in packets:
                # MP4 hides a last frame that has no duration.
                packet.duration = max(1, round(1 / rate / packet.time_base))
                file.mux(packet)

        def put(arrays: np.ndarray) -> None:
            for frame in map(encoding.frame, arrays):
                frame.pts, frame.time_base = next(stamps), tick
                mux(stream.encode(frame))

        yield put
        mux(stream.encode())
