"""The panels, on napari's own viewer model and Qt widgets. Nothing is drawn, so no screen is needed."""

import os
from pathlib import Path

import numpy as np
import pytest

import fewlux

napari = pytest.importorskip("napari")


@pytest.fixture(scope="module")
def application():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    qt = pytest.importorskip("qtpy.QtWidgets", exc_type=ImportError)
    return qt.QApplication.instance() or qt.QApplication([])


@pytest.fixture
def viewer():
    return napari.components.ViewerModel()


@pytest.fixture
def open_panel(viewer, application):
    """The panel with a name, found through the manifest as napari finds it."""
    from npe2 import PluginManifest
    from npe2.manifest.utils import import_python_name

    contributions = PluginManifest.from_file(
        Path(fewlux.__file__).parent / "napari/napari.yaml"
    ).contributions
    paths = {command.id: command.python_name for command in contributions.commands}
    classes = {widget.display_name: paths[widget.command] for widget in contributions.widgets}
    return lambda name: import_python_name(classes[name])(viewer)


@pytest.fixture
def run(application):
    def press(panel, times=1):
        from qtpy.QtCore import QEventLoop

        panel.effort.value = "fast"
        for _ in range(times):
            panel.button.native.click()
        while panel.running:
            application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        return panel.status.value

    return press


def test_a_painted_mask_is_filled_and_has_an_uncertainty(viewer, open_panel, run, colour, sampled, score):
    panel, missing = open_panel("Inpaint"), sampled(colour.shape[:2], 0.5)
    viewer.add_image(colour * ~missing[..., None], name="face", rgb=True)
    panel.mask.value = viewer.add_labels(missing * np.arange(1, 113))
    assert "Estimated PSNR" in run(panel)
    assert score(colour, viewer.layers["face inpainted"].data) > 26
    doubt = viewer.layers["face uncertainty"].data
    assert doubt[missing].min() > 0 == doubt[~missing].max()
    assert panel.bar.value == 100


def test_zeros_can_stand_for_missing_pixels(viewer, open_panel, run, grey, sampled, score):
    viewer.add_image(grey * sampled(grey.shape, 0.5), name="scan")
    panel = open_panel("Inpaint")
    assert "nothing is missing" in run(panel)
    panel.missing_value.value, panel.uncertainty.value = "0", False
    run(panel)
    assert [layer.name for layer in viewer.layers] == ["scan", "scan inpainted"]
    assert score(grey, viewer.layers[-1].data) > 23


def test_a_stack_is_denoised_and_keeps_its_look(viewer, open_panel, run, grey, score):
    truth = np.array([grey[:48, :48], grey[:48, 1:49]])
    noisy = np.random.default_rng(0).normal(truth, 25)
    viewer.add_image(noisy, name="cells", colormap="green", contrast_limits=(10, 200), scale=(3, 0.5, 0.5))
    panel = open_panel("Denoise")
    panel.axes.value, panel.noise.value, panel.uncertainty.value = "cyx", "25", False
    run(panel)
    clean = viewer.layers["cells denoised"]
    assert score(truth, clean.data) > score(truth, noisy) + 4
    assert (clean.colormap.name, clean.contrast_limits, list(clean.scale)) == (
        "green",
        [10, 200],
        [3, 0.5, 0.5],
    )


def test_an_upscaled_layer_covers_the_same_field(viewer, open_panel, run, grey):
    place = {
        "scale": (2, 3),
        "translate": (10, -4),
        "rotate": 30,
        "affine": [[1, 0.2, 5], [0, 2, 1], [0, 0, 1]],
    }
    small, panel = viewer.add_image(grey[:21, :30], **place), open_panel("Upscale")
    panel.scale.value = 1.5
    run(panel)
    large = viewer.layers[-1]
    assert large.data.shape == (32, 45)
    for corner in np.array([(0, 0), (0, 1), (1, 1)]):
        here, there = (each.data_to_world(corner * each.data.shape - 0.5) for each in (small, large))
        assert there == pytest.approx(here)


def test_a_second_press_stops_the_work(viewer, open_panel, run, grey):
    viewer.add_image(np.tile(grey, (4, 4)))
    assert run(open_panel("Upscale"), times=2) == "Stopped."
    assert len(viewer.layers) == 1


def test_bad_input_is_explained_in_the_panel(viewer, open_panel, run):
    panel = open_panel("Denoise")
    assert "no image layer" in run(panel)
    viewer.add_image(np.zeros((2, 2, 16, 16)))
    assert "a letter for each" in run(panel)
    panel.axes.value, panel.noise.value = "tcyx", "loud"
    assert "noise must be" in run(panel)
