"""OME-XML. A file's own is carried whole, and only what a result changes is written anew."""

import json
from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import numpy as np

from fewlux.io.metadata import (
    ANGSTROM,
    METRES,
    MICROMETRE,
    SECONDS,
    Axis,
    Channel,
    Metadata,
    converted,
    rate_from_interval,
    to_notes,
    with_notes,
)

SCHEMA = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
TYPES = {name: name for name in ("int8", "int16", "int32", "uint8", "uint16", "uint32")}
TYPES |= {"bool": "bit", "float16": "float", "float32": "float", "float64": "double"}
LENGTHS = {METRES[name]: name for name in ("m", "cm", "mm", MICROMETRE, "nm", "pm", ANGSTROM)}
LENGTHS[METRES["inch"]] = "in"
NO_UNIT = "reference frame"
# The namespace of the annotation that holds what OME has no field for.
NOTES = "fewlux"


def read(metadata: Metadata, xml: str, index: int) -> Metadata:
    """`metadata` with what `xml` says of the image with this `index`, among those that have values."""
    root = _parsed(xml)
    image = [each for each in root.findall("Image") if each.find("Pixels/TiffData") is not None][index]
    # The output will hold no other image.
    for parent in list(root.iter()):
        for child in parent.findall("Image") + parent.findall("ImageRef"):
            if child is not image and (child.tag == "Image" or child.get("ID") != image.get("ID")):
                parent.remove(child)
    pixels = image.findall("Pixels")[0]
    channels = pixels.findall("Channel")
    names, details = tuple(each.get("Name", "") for each in channels), tuple(map(_details, channels))
    interval = float(pixels.get("TimeIncrement", 0)) * SECONDS.get(pixels.get("TimeIncrementUnit", "s"), 0)
    is_per_sample = len(channels) == int(pixels.get("SizeC", 1))
    metadata = replace(
        _calibrated(metadata, pixels),
        frame_rate=rate_from_interval(interval),
        channel_names=names if any(names) and is_per_sample else (),
        channel_details=details if set(details) - {Channel()} and is_per_sample else (),
    )
    metadata = with_notes(metadata, _take_notes(root, image))
    if metadata.spectrum and metadata.channel_names == metadata.spectrum.labels:
        metadata = replace(metadata, channel_names=())
    phrases = {"ome": "the rest of the OME metadata"} if _says_more(root) else {}
    return replace(metadata, native={**metadata.native, "ome": tostring(root), "phrases": phrases})


def _parsed(xml: str | bytes) -> Element:
    """The tree, with the schema's namespace as an attribute of the root in place of a prefix on each tag."""
    root = fromstring(xml)
    namespace = root.tag.partition("}")[0][1:]
    for element in root.iter():
        element.tag = element.tag.removeprefix(f"{{{namespace}}}")
    root.set("xmlns", namespace)
    return root


def _length(
    element: Element, name: str, unit: str | None = None, usual: str = MICROMETRE
) -> tuple[float, str]:
    """An attribute's value and unit; in `unit`, if that is given."""
    own = element.get(f"{name}Unit", usual)
    own = {"in": "inch", NO_UNIT: "", "pixel": ""}.get(own, own)
    return converted(float(element.get(name, 0)), own, unit or own), unit or own


def _details(channel: Element) -> Channel:
    colour = f"{int(channel.attrib['Color']) % 2**32 >> 8:06X}" if "Color" in channel.attrib else ""
    excitation, _ = _length(channel, "ExcitationWavelength", "nm", usual="nm")
    emission, _ = _length(channel, "EmissionWavelength", "nm", usual="nm")
    return Channel(colour, excitation or None, emission or None)


def _calibrated(metadata: Metadata, pixels: Element) -> Metadata:
    """`metadata` with the size of a voxel, and the position of the first plane."""
    width, unit = _length(pixels, "PhysicalSizeX")
    height, _ = _length(pixels, "PhysicalSizeY", unit)
    if width > 0:
        metadata = replace(metadata, pixel_size=(height or width, width), unit=unit)
    first = next(iter(pixels.findall("Plane")), Element("Plane"))
    if "PositionX" in first.attrib or "PositionY" in first.attrib:
        unit = metadata.unit if metadata.pixel_size else _length(first, "PositionX")[1]
        origin = _length(first, "PositionY", unit, unit)[0], _length(first, "PositionX", unit, unit)[0]
        metadata = replace(metadata, origin=origin, unit=unit)
    step, unit = _length(pixels, "PhysicalSizeZ")
    start, _ = _length(first, "PositionZ", unit, usual=unit)
    return replace(metadata, z_axis=Axis(step, start, unit) if step > 0 else None)


def _take_notes(root: Element, image: Element) -> dict[str, object]:
    """Our own annotation, which is taken out of the tree."""
    notes = {}
    for annotations in root.findall("StructuredAnnotations"):
        for annotation in annotations.findall(f"MapAnnotation[@Namespace='{NOTES}']"):
            notes = {entry.attrib["K"]: json.loads(entry.text or "null") for entry in annotation.iter("M")}
            annotations.remove(annotation)
    for reference in image.findall(f"AnnotationRef[@ID='Annotation:{NOTES}']"):
        image.remove(reference)
    return notes


def _says_more(root: Element) -> bool:
    """Whether the tree holds anything that `Metadata` has no attribute for."""
    plain = {
        "OME",
        "Image",
        "Pixels",
        "Channel",
        "LightPath",
        "TiffData",
        "UUID",
        "Plane",
        "StructuredAnnotations",
    }
    known = ("ID", "Name", "SamplesPerPixel", "Color", "Emission", "Excitation", "The", "Position")
    attributes = (name for tag in ("Channel", "Plane") for each in root.iter(tag) for name in each.attrib)
    places = {(each.get("PositionX"), each.get("PositionY")) for each in root.iter("Plane")}
    has_elements = any(each.tag not in plain for each in root.iter())
    return has_elements or len(places) > 1 or not all(name.startswith(known) for name in attributes)


def fits(metadata: Metadata, sizes: Mapping[str, int]) -> bool:
    """Whether the XML that `metadata` came with is true of data with these `sizes`, by tifffile's letters."""
    if "ome" not in metadata.native:
        return False
    pixels = fromstring(metadata.native["ome"]).findall(".//{*}Pixels")[0]
    return all(pixels.get(name) == size for name, size in _counts(sizes).items())


def _counts(sizes: Mapping[str, int]) -> dict[str, str]:
    counts = {"T": sizes.get("T", 1), "Z": sizes.get("Z", 1), "C": sizes.get("C", 1) * sizes.get("S", 1)}
    return {f"Size{letter}": str(count) for letter, count in counts.items()}


def rescaled(metadata: Metadata) -> Metadata:
    """`metadata` less its regions of interest, which are drawn in pixels. The stage has not moved."""
    root = _parsed(metadata.native["ome"])
    regions = [
        (parent, child) for parent in root.iter() for child in parent if child.tag in ("ROI", "ROIRef")
    ]
    for parent, child in regions:
        parent.remove(child)
    metadata = replace(metadata, native={**metadata.native, "ome": tostring(root)})
    return metadata.dropping("the regions of interest") if regions else metadata


def describe(metadata: Metadata, sizes: Mapping[str, int], dtype: np.dtype) -> bytes:
    """The XML for a file whose axes, in the order that they are stored, have these `sizes`."""
    blank = f'<OME xmlns="{SCHEMA}"><Image ID="Image:0"><Pixels ID="Pixels:0"/></Image></OME>'
    root = _parsed(metadata.native["ome"] if fits(metadata, sizes) else blank)
    # The identity of the old file.
    root.attrib.pop("UUID", None)
    image = root.findall("Image")[0]
    pixels = image.findall("Pixels")[0]
    _set_layout(pixels, sizes, dtype)
    _set_calibration(pixels, metadata)
    channels = _channels(pixels.findall("Channel"), metadata, sizes)
    planes = pixels.findall("Plane") or _planes(metadata, sizes)
    count = sizes.get("T", 1) * sizes.get("Z", 1) * sizes.get("C", 1)
    pixels[:] = [*channels, Element("TiffData", IFD="0", PlaneCount=str(count)), *planes]
    _add_notes(root, image, to_notes(metadata, _needing_notes(metadata, sizes)))
    return b'<?xml version="1.0" encoding="UTF-8"?>' + tostring(root, "utf-8")


def _set_layout(pixels: Element, sizes: Mapping[str, int], dtype: np.dtype) -> None:
    if pixels.get("Type") != TYPES[dtype.name]:
        pixels.attrib.pop("SignificantBits", None)
    outer = [letter for letter in reversed(list(sizes)) if letter in "CZT"]
    order = "".join(dict.fromkeys(["X", "Y", *"C" * ("S" in sizes), *outer, "C", "Z", "T"]))
    pixels.attrib |= {"DimensionOrder": order, "Type": TYPES[dtype.name], **_counts(sizes)}
    pixels.attrib |= {"SizeX": str(sizes["X"]), "SizeY": str(sizes["Y"])}
    pixels.attrib |= {"BigEndian": "false", "Interleaved": str(list(sizes)[-1] == "S").lower()}


def _unit(unit: str) -> str:
    """OME's spelling. One that it lacks, such as 1/nm, goes into the notes."""
    return LENGTHS.get(METRES.get(unit, 0), NO_UNIT)


def _set_calibration(pixels: Element, metadata: Metadata) -> None:
    steps = {
        letter: (side, metadata.unit) for letter, side in zip("YX", metadata.pixel_size or (), strict=False)
    }
    if metadata.z_axis:
        steps["Z"] = abs(metadata.z_axis.step), metadata.z_axis.unit
    for letter, (step, unit) in steps.items():
        pixels.attrib |= {f"PhysicalSize{letter}": str(step), f"PhysicalSize{letter}Unit": _unit(unit)}
    if metadata.frame_rate:
        unit = pixels.get("TimeIncrementUnit", "s")
        unit = unit if unit in SECONDS else "s"
        pixels.attrib |= {
            "TimeIncrement": f"{1 / metadata.frame_rate / SECONDS[unit]:.12g}",
            "TimeIncrementUnit": unit,
        }


def _channels(earlier: list[Element], metadata: Metadata, sizes: Mapping[str, int]) -> list[Element]:
    """The `earlier` elements or new ones, with the names, colours and wavelengths of `metadata`."""
    count, samples = sizes.get("C", 1), sizes.get("S", 1)
    channels = earlier
    if len(earlier) != count:
        channels = [Element("Channel", ID=f"Channel:0:{index}") for index in range(count)]
    for channel in channels:
        channel.set("SamplesPerPixel", str(samples))
    if samples > 1:
        return channels
    for channel, name in zip(channels, metadata.channel_labels, strict=False):
        channel.attrib |= {"Name": name} if name else {}
    for channel, details in zip(channels, metadata.channel_details, strict=False):
        if details == _details(channel):
            continue
        if details.colour:
            channel.set("Color", str(int.from_bytes(bytes.fromhex(details.colour + "FF"), signed=True)))
        for kind, wavelength in (("Excitation", details.excitation), ("Emission", details.emission)):
            if wavelength:
                channel.attrib |= {f"{kind}Wavelength": str(wavelength), f"{kind}WavelengthUnit": "nm"}
    return channels


def _planes(metadata: Metadata, sizes: Mapping[str, int]) -> list[Element]:
    """An element for each plane, if there is a position or a time to give it."""
    z_axis, planes = metadata.z_axis, []
    if not (any(metadata.origin or ()) or (z_axis and z_axis.start) or metadata.frame_times):
        return []
    for t, z, c in product(*(range(sizes.get(letter, 1)) for letter in "TZC")):
        plane = Element("Plane", TheZ=str(z), TheT=str(t), TheC=str(c))
        places = {
            letter: (start, metadata.unit) for letter, start in zip("YX", metadata.origin or (), strict=False)
        }
        places |= {"Z": (z_axis.start + z * z_axis.step, z_axis.unit)} if z_axis else {}
        for letter, (place, unit) in places.items():
            plane.attrib |= {f"Position{letter}": str(place), f"Position{letter}Unit": _unit(unit)}
        if metadata.frame_times:
            plane.set("DeltaT", str(float(metadata.frame_times[t])))
        planes.append(plane)
    return planes


def _needing_notes(metadata: Metadata, sizes: Mapping[str, int]) -> set[str]:
    names = {"spectrum", "frame_times"}
    names |= {"channel_names", "channel_details"} if "S" in sizes else {"alpha", "premultiplied"}
    names |= {"unit"} if _unit(metadata.unit) == NO_UNIT else set()
    names |= {"z_axis"} if metadata.z_axis and metadata.z_axis.unit not in ("", *METRES) else set()
    return names & metadata.held()


def _add_notes(root: Element, image: Element, notes: Mapping[str, object]) -> None:
    if not notes:
        return
    annotations = root.find("StructuredAnnotations")
    if annotations is None:
        # The schema wants it after the images, and before any regions.
        root.insert(list(root).index(image) + 1, annotations := Element("StructuredAnnotations"))
    annotation = SubElement(annotations, "MapAnnotation", ID=f"Annotation:{NOTES}", Namespace=NOTES)
    entries = SubElement(annotation, "Value")
    for name, value in notes.items():
        SubElement(entries, "M", K=name).text = json.dumps(value, ensure_ascii=False)
    SubElement(image, "AnnotationRef", ID=f"Annotation:{NOTES}")
