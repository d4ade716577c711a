"""The HTML page that shows a reconstruction: one file, with its pictures inside it."""

import base64
import html
import io
from collections.abc import Mapping
from importlib.resources import files
from string import Template

import numpy as np
from PIL import Image

from fewlux.core.files import FilePath, replacing
from fewlux.io.passes import passes_of
from fewlux.io.picture import Picture
from fewlux.io.viewing.preview import Display, shrink_factor

# From no uncertainty to the most. Lightness rises all the way, so the map also reads in grey.
SCALE_COLOURS = ((0, 0, 0), (70, 20, 120), (190, 50, 90), (245, 140, 30), (255, 250, 190))


def write_report(
    path: FilePath,
    *,
    title: str,
    samples: Picture | None,
    known: np.ndarray | bool,
    result: Picture,
    uncertainty: Picture,
    estimated_psnr: float | None,
    estimated_error: float | None,
    settings: Mapping[str, object],
) -> None:
    """Write the page, with every text escaped.

    `known` is boolean and ``yxc``, with one channel or all. A compressive camera has no `samples` to show.
    """
    display, rebuilt = Display.of(result), result.still()
    heat, most = _heat_map(uncertainty.still().take(passes_of(result)[0].channels, 2, mode="clip"))
    texts = {
        "title": title,
        "psnr": _psnr_text(estimated_psnr),
        "error": _error_text(estimated_error),
        "heading": "Result" if samples is None else "Samples and result",
        "layout": "alone" if samples is None else "paired",
        "viewing": _viewing_text(display, rebuilt.shape),
        "middle": f"{most / 2:.3g}",
        "most": f"{most:.3g}",
    }
    page = Template(files(__package__).joinpath("report.html").read_text("utf-8")).substitute(
        {name: html.escape(text) for name, text in texts.items()},
        samples="data:," if samples is None else _data_url(display.render(samples.still(), known)),
        result=_data_url(display.render(rebuilt)),
        uncertainty=_data_url(heat),
        aspect=f"{heat.width / heat.height:.6f}",
        scale=", ".join(f"rgb{colour}" for colour in SCALE_COLOURS),
        settings="\n".join(
            f"<tr><th>{html.escape(name)}</th><td>{html.escape(str(value))}</td></tr>"
            for name, value in settings.items()
        ),
    )
    with replacing(path) as temporary:
        temporary.write_text(page, "utf-8", errors="replace")


def _heat_map(deviations: np.ndarray) -> tuple[Image.Image, float]:
    """The channels' mean deviation in false colour, and the deviation at the top of its scale."""
    mean = deviations.mean(axis=2, dtype=np.float32, keepdims=True)
    # Known pixels may be nearly all of them, and their zeros must not set the scale.
    doubtful = mean[np.isfinite(mean) & (mean > 0)]
    most = float(np.quantile(doubtful, 0.99)) if doubtful.size else 1.0
    heat = Display((0,), 0, most).render(mean)
    stops = np.linspace(0, 255, len(SCALE_COLOURS))
    palette = [np.interp(np.arange(256), stops, levels) for levels in np.transpose(SCALE_COLOURS)]
    heat.putpalette(np.stack(palette, axis=1).round().astype(np.uint8).tobytes())
    return heat, most


def _psnr_text(psnr: float | None) -> str:
    if psnr is None or np.isnan(psnr):
        return "unknown"
    return "no error found" if np.isinf(psnr) else f"{psnr:.1f} dB"


def _error_text(error: float | None) -> str:
    return "unknown" if error is None or np.isnan(error) else f"{error:.3g}"


def _viewing_text(display: Display, shape: tuple[int, ...]) -> str:
    text = f"Missing values are black. Values from {display.black:.6g} to {display.white:.6g} are shown"
    text += f", with gamma {display.gamma:g}." if display.gamma != 1 else "."
    if len(display.channels) < shape[2]:
        text += f" Channels shown, counting from 0: {', '.join(map(str, display.channels))}."
    if (factor := shrink_factor(shape)) > 1:
        text += f" Each pixel here is the mean of {factor}x{factor}."
    return text


def _data_url(image: Image.Image) -> str:
    encoded = io.BytesIO()
    image.save(encoded, "PNG", compress_level=3)
    return "data:image/png;base64," + base64.b64encode(encoded.getvalue()).decode()
