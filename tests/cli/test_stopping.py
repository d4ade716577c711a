"""Real signals to a real command. Each job here would never end on its own."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fewlux
from fewlux.cli import main

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends signals")

# The named function does its work. Then a call that hears no signal, like a kernel or LAPACK, never returns.
STUCK = """
import ctypes, pkgutil, signal, sys
from fewlux.cli import run_as_process

place, _, name = sys.argv.pop(1).rpartition(".")
owner = pkgutil.resolve_name(place)
function = getattr(owner, name)

def stuck(*arguments, **options):
    function(*arguments, **options)
    print("stuck", flush=True)
    mutex, libc = ctypes.create_string_buffer(256), ctypes.CDLL(None)
    libc.pthread_mutex_init(mutex, None)
    libc.pthread_mutex_lock(mutex), libc.pthread_mutex_lock(mutex)

setattr(owner, name, stuck)
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_IGN)
sys.exit(run_as_process())
"""
ENLARGE = "--scale 1 --method bicubic --noise 0 --force"


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def stopped(function, line, *numbers, **options):
    """The exit status and stderr of a command that gets signals while it is stuck in `function`."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    with subprocess.Popen([sys.executable, "-c", STUCK, function, *line.split()], **options) as process:
        try:
            assert process.stdout.readline() == "stuck\n"
            for number in numbers:
                process.send_signal(number)
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    return process.returncode, errors


@pytest.fixture(autouse=True)
def files(grey):
    for name in ("in.png", "other.png", "earlier.png"):
        fewlux.write(name, grey)
    for name in ("clip.tif", "earlier", "earlier.zarr"):
        fewlux.write(name, np.stack([grey[:20, :20]] * 3), axes="tyx")


@pytest.mark.parametrize(
    ("function", "line", "name"),
    [
        ("fewlux.io.formats.png.write", "in.png -o earlier.png", "SIGINT"),
        ("fewlux.io.formats.png.write", "in.png other.png -o new", "SIGTERM"),
        ("fewlux.io.formats.folder.write", "clip.tif -o earlier", "SIGINT"),
        ("fewlux.io.formats.zarr_store._create", "earlier -o earlier.zarr", "SIGTERM"),
    ],
)
def test_a_stop_leaves_every_file_as_it_was(function, line, name):
    before, number = contents(), getattr(signal, name)
    assert stopped(function, f"upscale {line} {ENLARGE}", number) == (128 + number, "")
    assert contents() == before


def test_finished_tiles_are_kept_and_an_ignored_signal_stays_ignored(capsys):
    line = f"upscale in.png -o out.zarr {ENLARGE}"
    add = "fewlux.io.finished_tiles.FinishedTiles.add"
    status, errors = stopped(add, line, signal.SIGHUP, signal.SIGINT)
    assert (status, "goes on from the tiles" in errors) == (130, True)
    assert main(line.split()) == 0
    assert "1 from an earlier run" in capsys.readouterr().out


def test_a_terminal_gets_its_cursor_back():
    screen, terminal = os.openpty()
    options = {"stderr": terminal, "env": os.environ | {"TERM": "xterm"}}
    assert (
        stopped(
            "fewlux.io.formats.png.write", f"upscale in.png -o a.png {ENLARGE}", signal.SIGINT, **options
        )[0]
        == 130
    )
    os.write(terminal, b"<end>")
    shown = b""
    while b"<end>" not in shown:
        shown += os.read(screen, 4096)
    os.close(screen), os.close(terminal)
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l")


def test_main_leaves_its_callers_signals_alone():
    before = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
    assert main(f"upscale in.png -o a.png {ENLARGE}".split()) == 0
    assert (signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)) == before
