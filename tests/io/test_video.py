"""Video containers, checked with PyAV itself."""

import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fewlux import InputError
from fewlux.io import Metadata, losses, read, rescaled, write

NTSC = Fraction(30000, 1001)


def encode(path, frames, codec="ffv1", times=None, options=None, **settings):
    """Writes PyAV's `frames`, at `times` in milliseconds or else 25 a second."""
    with av.open(path, "w", container_options=options) as file:
        stream = file.add_stream(codec, 25, width=frames[0].width, height=frames[0].height)
        stream.codec_context.pix_fmt, stream.codec_context.time_base = (
            frames[0].format.name,
            Fraction(1, 1000 if times else 25),
        )
        if rotation := settings.pop("rotation", 0):
            stream.set_display_rotation(rotation)
        for name, value in settings.items():
            setattr(stream.codec_context, name, value)
        for frame, time in zip(frames, times or range(len(frames)), strict=True):
            frame.pts, frame.time_base = time, stream.codec_context.time_base
            for name, value in settings.items():
                setattr(frame, name, value)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())


def decode(path):
    with av.open(path) as file:
        return list(file.decode(video=0))


def as_frames(arrays, format):
    return [av.VideoFrame.from_ndarray(array, format) for array in arrays]


@pytest.mark.parametrize("name", ["a.mkv", "写真 1:a.MP4"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("shape", [(5, 13, 17), (1, 13, 17, 3), (4, 1, 1), (3, 7, 9, 4), (30, 18, 34, 3)])
def test_every_bit_and_the_frame_rate_come_back(noise, name, dtype, shape):
    clip, axes = noise(shape, dtype), "tyxc"[: len(shape)]
    write(name, clip, axes=axes, metadata=Metadata(frame_rate=NTSC))
    picture = read(name)
    assert_array_equal(picture.array, clip, strict=True)
    assert (picture.axes, picture.metadata.frame_rate, picture.metadata.frame_times) == (axes, NTSC, ())


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_another_reader_sees_the_same_colours(noise, name):
    write(name, noise((3, 3, 9, 11)), axes="tcyx")
    seen = [frame.to_ndarray(format="rgb24") for frame in decode(name)]
    assert_array_equal(seen, noise((3, 3, 9, 11)).transpose(0, 2, 3, 1))


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_y4m_keeps_grey_and_rounds_colour(noise, dtype):
    for shape, error in (((3, 9, 11), 0), ((3, 9, 11, 3), 1)):
        write("a.y4m", noise(shape, dtype), axes="tyxc"[: len(shape)])
        assert_allclose(read("a.y4m").array.astype(int), noise(shape, dtype), atol=error, strict=False)


@pytest.mark.parametrize("name", ["b.mkv", "b.mp4"])
def test_variable_timestamps_survive(noise, name):
    times = [0, 40, 50, 200, 210, 700]
    encode("a.mkv", as_frames(noise((6, 8, 8)), "gray"), times=times)
    write(name, read("a.mkv"))
    assert [frame.time for frame in decode(name)] == pytest.approx(np.divide(times, 1000))
    assert_array_equal(read(name).array, noise((6, 8, 8)))


@pytest.mark.parametrize("name", ["b.mkv", "b.mp4", "b.y4m"])
@pytest.mark.parametrize("color_range", [1, 2])
def test_yuv_keeps_its_range_and_its_luma(noise, name, color_range):
    planes = noise((3, 24, 16)) // 4 + 96
    planes[:, 16:] = planes[:, 16:] // 2 + 64
    encode("a.mkv", as_frames(planes, "yuv420p"), color_range=color_range, colorspace=6)
    picture = read("a.mkv")
    assert_allclose(
        picture.array.astype(int), [f.to_ndarray(format="rgb24") for f in decode("a.mkv")], atol=3
    )
    write(name, picture)
    frames = decode(name)
    assert frames[0].color_range == color_range
    assert_array_equal([frame.to_ndarray()[0] for frame in frames], planes[:, :16])
    assert_array_equal(read(name).array, picture.array)


def test_the_matrix_is_followed_and_kept():
    red = np.broadcast_to(np.uint8([63, 102, 240])[:, None, None], (3, 16, 16)).copy()
    encode("a.mkv", as_frames([red], "yuv444p"), color_range=1, colorspace=1)
    assert_allclose(read("a.mkv").array[0, 0, 0].astype(int), [255, 0, 0], atol=1)
    write("b.mp4", read("a.mkv"))
    assert decode("b.mp4")[0].colorspace == 1


def test_grey_that_was_stored_as_yuv_is_grey():
    planes = np.full((2, 24, 16), 128, np.uint8)
    planes[0, :16], planes[1, :16] = 16, 235
    encode("a.y4m", as_frames(planes, "yuv420p"), "wrapped_avframe")
    picture = read("a.y4m")
    assert (picture.axes, picture.array[:, 0, 0].tolist()) == ("tyx", [0, 255])


@pytest.mark.parametrize("format", ["gray10le", "yuv420p10le"])
def test_ten_bits_stay_apart(format):
    levels = np.full((48, 32), 512, np.uint16)
    levels[:32] = np.arange(1024).reshape(32, 32).clip(64, 940)
    encode("a.mkv", as_frames([levels[:32] if format == "gray10le" else levels], format))
    write("b.mp4", read("a.mkv"))
    assert len(np.unique(read("b.mp4").array)) == 877
    assert_allclose(read("b.mp4").array.astype(int), read("a.mkv").array, atol=1)


def test_reordered_frames_are_all_there_and_upright():
    clip = np.zeros((20, 32, 48, 3), np.uint8)
    clip[:, :8, :8] = 255
    clip[:, 16:] = np.arange(0, 200, 10)[:, None, None, None]
    frames = [frame.reformat(format="yuv420p") for frame in as_frames(clip, "rgb24")]
    encode("a.mp4", frames, "libx264", rotation=90)
    picture = read("a.mp4")
    assert_allclose(picture.array.astype(int), np.rot90(clip[..., 0], axes=(1, 2)), atol=30)
    assert_allclose(picture.array[:, 24, 28].astype(int), np.arange(0, 200, 10), atol=4)
    assert picture.metadata.frame_rate == 25


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.y4m", "faststart.mp4"])
def test_a_truncated_video_is_never_a_shorter_one(noise, name, capfd):
    options = {"movflags": "faststart"} if name == "faststart.mp4" else None
    codec = "wrapped_avframe" if name == "a.y4m" else "ffv1"
    encode(name, as_frames(noise((6, 16, 16)), "gray"), codec, options=options)
    whole = Path(name).read_bytes()
    for length in [3, 10, *range(30, len(whole), 97), len(whole) - 1]:
        Path(name).write_bytes(whole[:length])
        with pytest.raises(InputError, match=rf"^cannot read {name}: it is truncated[^\n]*$"):
            read(name)
    assert capfd.readouterr() == ("", "")


def test_a_rate_that_matroska_cannot_time_is_refused(noise):
    fast = Metadata(frame_rate=Fraction(10_000))
    with pytest.raises(InputError, match=r"more than 1000 frames a second; use .*\.mp4"):
        write("a.mkv", noise((3, 8, 8)), axes="tyx", metadata=fast)
    write("a.mp4", noise((3, 8, 8)), axes="tyx", metadata=fast)
    assert decode("a.mp4")[2].time == pytest.approx(2e-4)


def test_a_missing_extra_is_one_line():
    script = (
        "import sys; sys.modules['av'] = None; import fewlux; fewlux.write('b.mkv', [[[True]]], axes='tyx')"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "cannot write b.mkv: video files need PyAV: pip install" in run.stderr.splitlines()[-1]


def test_a_title_that_is_not_utf8_is_no_obstacle(noise):
    with av.open("a.mp4", "w") as file:
        file.metadata["title"] = "Wuerfel"
        stream = file.add_stream("ffv1", 25, width=8, height=8, pix_fmt="gray")
        file.mux(stream.encode(*as_frames(noise((1, 8, 8)), "gray")))
        file.mux(stream.encode())
    Path("a.mp4").write_bytes(Path("a.mp4").read_bytes().replace(b"Wuerfel", b"W\xfcrfel "))
    assert_array_equal(read("a.mp4").array, noise((1, 8, 8)))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirror", [{}, {"hflip": True}, {"vflip": True}])
def test_a_mirrored_video_is_read_as_displayed(noise, name, turns, mirror):
    with av.open(name, "w") as file:
        stream = file.add_stream("ffv1", 25, width=10, height=6, pix_fmt="gray")
        stream.set_display_rotation(90 * turns, **mirror)
        file.mux(stream.encode(*as_frames(noise((1, 6, 10)), "gray")))
        file.mux(stream.encode())
    turned = np.rot90(noise((6, 10)), turns)
    assert_array_equal(
        read(name).array[0], np.flip(turned, [{"vflip": 0, "hflip": 1}[each] for each in mirror])
    )


@pytest.mark.parametrize("source", ["a.mkv", "a.y4m"])
@pytest.mark.parametrize("name", ["b.mkv", "b.mp4", "b.y4m"])
@pytest.mark.parametrize("field_order", [2, 3])
def test_interlaced_video_keeps_its_flag(noise, source, name, field_order):
    with av.open(source, "w") as file:
        codec = "ffv1" if source == "a.mkv" else "wrapped_avframe"
        stream = file.add_stream(codec, 25, width=8, height=8, pix_fmt="gray")
        stream.codec_context.field_order = field_order
        file.mux(stream.encode(*as_frames(noise((1, 8, 8)), "gray")))
        file.mux(stream.encode())
    picture = read(source)
    write(name, picture)
    with av.open(name) as file:
        assert file.streams.video[0].codec_context.field_order == field_order
    assert "without the interlacing" in losses("b.tif", picture)
    assert rescaled(picture, (1, 16, 16), 2).dropped == ("the interlacing",)
