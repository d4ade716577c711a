"""Previews, and the page that is made of them."""

import base64
import io
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from fewlux.io import Metadata, Picture
from fewlux.io.viewing.preview import LONGEST_SIDE, Display
from fewlux.io.viewing.report import SCALE_COLOURS, write_report


class Page(HTMLParser):
    def __init__(self, image, known, deviations, name="scan.png"):
        super().__init__()
        self.text, self.tags, self.addresses, self.images = "", [], [], {}
        picture = Picture(image, "yxc")
        write_report(
            "page.html",
            title=name,
            samples=picture,
            known=known,
            result=picture,
            uncertainty=Picture(deviations, "yxc"),
            estimated_psnr=31.24,
            estimated_error=6.99,
            settings={"input": name},
        )
        self.feed(Path("page.html").read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append(tag)
        self.addresses += [attributes[name] for name in ("src", "href") if name in attributes]
        if tag == "img":
            data = base64.b64decode(attributes["src"].partition(",")[2])
            self.images[attributes["id"]] = np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))

    def handle_data(self, data):
        self.text += data


def test_the_page_holds_its_pictures_and_keeps_names_as_text(noise):
    image, known = noise((20, 30, 3)), noise((20, 30, 1)) > 200
    name = "<b>a & $title ü</b>.png"
    page = Page(image, known, 2.5 * ~known, name)
    assert_array_equal(page.images["result"], image)
    assert_array_equal(page.images["samples"], image * known)
    assert_array_equal(page.images["uncertainty"], np.where(known, SCALE_COLOURS[0], SCALE_COLOURS[-1]))
    assert "31.2 dB" in page.text
    assert "≥ 2.5" in page.text
    assert page.text.count(name) == 3
    assert "b" not in page.tags
    assert all(address.startswith("data:") for address in page.addresses)


@pytest.mark.parametrize("shape", [(1, 1, 1), (6, 5000, 1), (9, 9, 2), (9, 9, 40)])
def test_any_image_gets_a_bounded_preview(shape):
    page = Page(np.full(shape, -3e9), np.ones(shape, bool), np.zeros(shape))
    assert len({image.shape for image in page.images.values()}) == 1
    assert max(page.images["result"].shape) <= LONGEST_SIDE


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1, 1e9), (60_000, -30_000)])
def test_a_preview_does_not_depend_on_units(scale, offset):
    ramp = np.linspace(0, 1, 400).reshape(20, 20)
    picture = Picture(ramp * scale + offset)
    assert_allclose(Display.of(picture).render(picture.still()), 255 * ramp, atol=1)


def test_a_preview_of_layers_shows_their_colours():
    metadata = Metadata("EXR", channel_names=("Z", "Main.R", "Main.G", "Main.B", "Main.A"))
    assert Display.of(Picture(np.ones((4, 4, 5)), "yxc", metadata)).channels == (1, 2, 3)
