"""What all commands share: the start, errors, and care for outputs."""

import os
import subprocess
import sys
import warnings
from importlib.metadata import version
from pathlib import Path

import pytest

import fewlux
from fewlux.cli import main
from fewlux.methods.table import METHODS
from fewlux.tiling.task import TiledTask

INPAINT = "inpaint samples.png --known known.png --method delaunay"

HELP_IMPORTS = """
import sys
from fewlux.cli.app import COMMANDS, main
statuses = [main(["--help"]), *(main([command.__name__, "--help"]) for command in COMMANDS)]
sys.exit(str([any(statuses), *{"numpy", "numba", "rich"} & set(sys.modules)]))
"""


def test_help_imports_nothing_heavy():
    run = subprocess.run([sys.executable, "-c", HELP_IMPORTS], capture_output=True, text=True)
    assert run.stderr.strip() == "[False]"
    assert "Usage: fewlux inpaint" in run.stdout


def test_the_module_runs_and_passes_on_its_status():
    run = subprocess.run([sys.executable, "-m", "fewlux", "paint"], capture_output=True, text=True)
    assert (run.returncode, run.stdout, len(run.stderr.splitlines())) == (2, "", 1)


def test_version_help_and_methods(run):
    assert run("--version") == f"fewlux {version('fewlux')}\n"
    assert run("") == run("--help")
    listing = run("methods")
    assert all(f"  {entry.name} " in listing and entry.summary in listing for entry in METHODS)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("inpaint samples.png", "--output"),
        ("inpaint samples.png -o a.png --colour", "--colour"),
        (f"{INPAINT} -o a.png --threads many", "--threads"),
        (f"{INPAINT} -o a.png --threads 0", "threads must be"),
        (f"{INPAINT} -o a.png --effort great", "fast, balanced or best"),
        (f"{INPAINT} -o a.png --method magic", "choose from"),
        (f"{INPAINT} -o a.png --dtype text", "dtype must be"),
        (f"{INPAINT} -o a.png --axes yx", "name 2 axes"),
        (f"{INPAINT} -o a.png --noise loud", "a number, auto, poisson or a file"),
        ("inpaint absent.png -o a.png", "cannot read absent.png"),
    ],
)
def test_bad_usage_is_one_line(known, refused, line, cause):
    assert cause in refused(line)


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        ("-o absent/a.png", "folder absent does not exist"),
        ("-o truth.png", "add --force"),
        ("-o samples.png --force", "also an input"),
        ("-o ./known.png --force", "also an input"),
        ("-o . --force", "also an input"),
        ("-o a.png --dtype float32", "PNG cannot hold float32 values; use .tif or .exr or .npy"),
        ("-o a", "extension"),
        ("-o a.png --uncertainty absent/u.tif", "folder absent does not exist"),
        ("-o a.png --uncertainty u.png", "PNG cannot hold float32"),
        ("-o a.tif --uncertainty ./a.tif", "two outputs"),
        ("-o a.png --report absent/r.html", "folder absent does not exist"),
        ("-o a.png --report r.png", "must end in .html"),
    ],
)
def test_outputs_are_checked_before_the_work(known, refused, no_work, outputs, cause):
    assert cause in refused(f"{INPAINT} {outputs}")


def test_a_link_to_the_input_is_the_input(known, refused):
    Path("link.png").symlink_to("samples.png")
    assert "also an input" in refused(f"{INPAINT} -o link.png --force")


def test_force_replaces_an_output(known, run):
    Path("a.png").write_text("earlier")
    run(f"{INPAINT} -o a.png --force")
    assert fewlux.read("a.png").array.shape == (48, 64, 3)


@pytest.mark.skipif(sys.platform == "win32", reason="needs permissions")
def test_a_private_output_stays_private(known, run):
    Path("truth.png").chmod(0o600)
    run(f"{INPAINT} -o truth.png --force")
    assert Path("truth.png").stat().st_mode & 0o777 == 0o600


def test_names_print_as_typed(known, run, refused):
    name = f"./[bold]写真  [1] :smile: {'long ' * 30}.PNG"
    assert run(f"{INPAINT} -o", name).startswith(f"wrote {name} in ")
    assert name in refused(f"{INPAINT} -o", name)


def test_running_out_of_memory_is_one_line(known, refused, monkeypatch):
    monkeypatch.setattr("fewlux.tiling.task.TiledTask.survey", lambda *_: bytearray(2**62))
    assert "not enough memory" in refused(f"{INPAINT} -o a.png")


def test_an_interrupted_write_leaves_the_earlier_file(known, monkeypatch, capfd):
    def interrupted(path, picture):
        path.write_text("half")
        raise KeyboardInterrupt

    monkeypatch.setattr("fewlux.io.formats.png.write", interrupted)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(f"{INPAINT} -o truth.png --force".split()) == 130
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    assert capfd.readouterr().err.strip() == ""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_bar_and_stdout_only_the_closing_line(known, monkeypatch, capfd):
    monkeypatch.setenv("TERM", "xterm")
    screen, line = os.openpty()
    with os.fdopen(line, "w") as terminal, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", terminal)
        assert main(f"{INPAINT} -o a.png".split()) == 0
        shown = b""
        os.write(line, b"<end>")
        while b"<end>" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert b"inpainting" in shown
    assert len(capfd.readouterr().out.splitlines()) == 1


def test_an_empty_argument_is_not_the_current_folder(known, refused):
    assert "is empty" in refused(f"{INPAINT} --force -o", "")


@pytest.mark.parametrize("shape", [" 4 8", " 4x8", "=4x8"])
def test_a_shape_is_spelt_either_way(run, shape):
    assert "of 4x8" in run(f"suggest --shape{shape} --count 3 -o a.png")
    Path("rows.csv").write_text("0\n1\n2\n")
    assert "4x8 (yx)" in run(f"recover rows.csv --shape{shape} --rows rows.csv -o a.tif --method tv")


def test_a_warning_is_one_line_and_is_given_once(known, monkeypatch, capfd):
    survey = TiledTask.survey

    def doubtful(*arguments):
        for _ in range(2):
            warnings.warn("the readings do not\nfit", stacklevel=1)
        return survey(*arguments)

    monkeypatch.setattr(TiledTask, "survey", doubtful)
    assert main(f"{INPAINT} -o a.png".split()) == 0
    assert capfd.readouterr().err.splitlines() == ["fewlux: warning: the readings do not fit"]
