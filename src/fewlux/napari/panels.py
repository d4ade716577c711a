"""The panels. Each gathers a task's options, runs it off the viewer's thread, and adds its layers."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import napari
import numpy as np
from magicgui import widgets
from napari.layers import Image, Labels, Layer
from qtpy.QtCore import QTimer

import fewlux
from fewlux.core.errors import InputError
from fewlux.core.job import EFFORTS
from fewlux.napari.layers import axes_of, result_layers, values_of
from fewlux.tasks.result import Result

MILLISECONDS_BETWEEN_LOOKS = 100

# A task with all of its options but the image, its axes and the progress.
Task = Callable[..., Any]


def _number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.strip()


def _summary(result: Result) -> str:
    parts = [f"Noise {result.noise:.3g}."] * bool(result.noise)
    if result.estimated_psnr is not None:
        parts.append(f"Estimated PSNR {result.estimated_psnr:.1f} dB.")
    return " ".join(["Done.", *parts])


class Panel(widgets.Container):
    """What the tasks share. `own` are the fields of one task, and `suffix` ends its result's name."""

    def __init__(self, viewer: napari.Viewer, own: Sequence[widgets.Widget], noise: str, suffix: str) -> None:
        self.viewer, self.suffix = viewer, suffix
        self.image = widgets.ComboBox(label="image", choices=lambda _: self._layers(Image))
        self.noise = widgets.LineEdit(
            value=noise, label="noise", tooltip="auto, poisson, or a standard deviation"
        )
        self.effort = widgets.ComboBox(label="effort", choices=EFFORTS, value="balanced")
        self.axes = widgets.LineEdit(
            label="axes", tooltip="Such as tyx or cyx. If empty, a stack is a volume."
        )
        self.prior = widgets.FileEdit(
            label="prior", filter="*.npz", nullable=True, tooltip="From fewlux train"
        )
        self.button = widgets.PushButton(text="Run")
        self.bar = widgets.ProgressBar(label="progress", min=0, max=100)
        self.status = widgets.Label()
        self.status.native.setWordWrap(True)
        shared = self.noise, self.effort, self.axes, self.prior, self.button, self.bar, self.status
        super().__init__(widgets=[self.image, *own, *shared])

        self._work: tuple[Image, Future[Result]] | None = None
        self._done, self._stopped = 0.0, threading.Event()
        # Only the viewer's thread may touch widgets, so it looks in on the work from time to time.
        self._timer = QTimer(self.native, interval=MILLISECONDS_BETWEEN_LOOKS)
        self._timer.timeout.connect(self._look)
        self.native.destroyed.connect(partial(_stop, self._stopped))
        self.button.clicked.connect(self.start_or_stop)
        for event in (viewer.layers.events.inserted, viewer.layers.events.removed):
            event.connect(self.reset_choices)

    def task(self) -> Task:
        """The task, with the values of its own fields as they are now."""
        raise NotImplementedError

    def _layers(self, *kinds: type[Layer]) -> list[tuple[str, Layer]]:
        return [(layer.name, layer) for layer in self.viewer.layers if isinstance(layer, kinds)]

    @property
    def running(self) -> bool:
        return self._work is not None

    def start_or_stop(self) -> None:
        if self.running:
            self._stopped.set()
            return
        try:
            source, run = self.image.value, self._prepared()
        except InputError as error:
            self.status.value = f"Error: {error}"
            return
        self._done = 0.0
        self._stopped.clear()
        pool = ThreadPoolExecutor(1)
        self._work = source, pool.submit(run)
        pool.shutdown(wait=False)
        self.button.text, self.status.value = "Stop", ""
        self._timer.start()

    def _prepared(self) -> Callable[[], Result]:
        if (source := self.image.value) is None:
            raise InputError("there is no image layer")
        task, values = self.task(), values_of(source)
        options = {
            "axes": axes_of(source, self.axes.value),
            "noise": _number(self.noise.value) if self.noise.value.strip() else None,
            "effort": self.effort.value,
            "prior": self.prior.value,
        }
        # A lazy result would be worked out again for every slice that is shown.
        return lambda: task(np.asanyarray(values), progress=self._report, **options)

    def _report(self, done: float) -> None:
        # A thread that is still at work would keep Python from exiting.
        if self._stopped.is_set() or not threading.main_thread().is_alive():
            raise CancelledError
        self._done = done

    def _look(self) -> None:
        self.bar.value = round(100 * self._done)
        if self._work is None or not self._work[1].done():
            return
        (source, future), self._work = self._work, None
        self._timer.stop()
        self.button.text, self.bar.value = "Run", 0
        try:
            result = future.result()
        except CancelledError:
            self.status.value = "Stopped."
        except InputError as error:
            self.status.value = f"Error: {error}"
        else:
            for layer in result_layers(source, result, self.suffix):
                self.viewer.add_layer(layer)
            self.bar.value, self.status.value = 100, _summary(result)


def _stop(stopped: threading.Event, *_: object) -> None:
    stopped.set()


def _assessed(task: Task, with_uncertainty: bool, image: np.ndarray, **options: Any) -> Result:
    """The uncertainty about doubles the time, so it is worked out only if it is wanted."""
    outcome = task(image, full_output=with_uncertainty, **options)
    return outcome if with_uncertainty else Result(outcome, 0.0, axes=options["axes"])


def _inpaint(image: np.ndarray, masks: dict[str, Any], missing_value: float | None, **options: Any) -> Any:
    if missing_value is not None:
        gaps = image == missing_value
        if "c" in options["axes"]:
            # One channel may have the value by chance.
            gaps = np.broadcast_to(gaps.all(axis=options["axes"].index("c"), keepdims=True), image.shape)
        image = np.ma.masked_array(image, gaps)
    marks = {name: np.asarray(mask) != 0 for name, mask in masks.items()}
    return fewlux.inpaint(image, **marks, **options)


class InpaintPanel(Panel):
    """NaN is missing, and so is whatever a mask layer or a missing value marks."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        self.viewer = napari_viewer
        self.mask = widgets.ComboBox(label="mask", choices=self._masks)
        self.marks = widgets.ComboBox(label="mask marks", choices=("missing", "known"))
        self.missing_value = widgets.LineEdit(
            label="missing value", tooltip="Such as 0. NaN is always missing."
        )
        self.uncertainty = widgets.CheckBox(value=True, text="uncertainty layer")
        own = self.mask, self.marks, self.missing_value, self.uncertainty
        super().__init__(napari_viewer, own, noise="0", suffix="inpainted")

    def _masks(self, field: widgets.Widget) -> list[tuple[str, Layer | None]]:
        return [("none", None), *self._layers(Labels, Image)]

    def task(self) -> Task:
        value = _number(self.missing_value.value)
        if isinstance(value, str) and value:
            raise InputError(f"the missing value must be a number, not {value!r}")
        masks = {} if self.mask.value is None else {self.marks.value: values_of(self.mask.value)}
        inpaint = partial(_inpaint, masks=masks, missing_value=None if isinstance(value, str) else value)
        return partial(_assessed, inpaint, self.uncertainty.value)


class DenoisePanel(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        self.uncertainty = widgets.CheckBox(value=True, text="uncertainty layer")
        super().__init__(napari_viewer, [self.uncertainty], noise="auto", suffix="denoised")

    def task(self) -> Task:
        return partial(_assessed, fewlux.denoise, self.uncertainty.value)


class UpscalePanel(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        self.scale = widgets.FloatSpinBox(value=2, label="scale", min=1, max=16, step=1, tooltip="1 deblurs")
        self.blur = widgets.LineEdit(label="blur", tooltip="A Gaussian's deviation, in the result's pixels")
        super().__init__(napari_viewer, [self.scale, self.blur], noise="auto", suffix="upscaled")

    def task(self) -> Task:
        blur: Any = _number(self.blur.value) if self.blur.value.strip() else None
        return partial(fewlux.upscale, scale=self.scale.value, blur=blur, full_output=True)
