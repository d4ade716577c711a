"""Writes the networks' ONNX graphs: ``python -m fewlux.training.graphs --help``."""

import inspect
import io
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated

import numpy as np
import onnx
import torch
import typer
from onnxruntime import quantization

from fewlux.core.archive import SHIPPED
from fewlux.priors.network import IN_EIGHT_BITS, Weights, shipped_weights
from fewlux.training.crops import Crops, synthetic
from fewlux.training.films import render_example
from fewlux.training.networks import Denoiser, Inpainter, RenderDenoiser, Upscaler
from fewlux.training.optimising import Example, stacked

CALIBRATION_EXAMPLES = 200
# Of each layer's values, this percentage sets the range of its integers. The rest would waste their steps.
IN_RANGE = 99.9


def _exported(network: torch.nn.Module, example: Sequence[torch.Tensor]) -> onnx.ModelProto:
    names = list(inspect.signature(network.forward).parameters)
    sides = {key: {2: "y", 3: "x"} for key, each in zip(names, example, strict=True) if each.ndim == 4}
    exported = io.BytesIO()
    torch.onnx.export(
        network.eval(),
        tuple(example),
        exported,  # type: ignore[arg-type]
        input_names=names,
        output_names=["planes"],
        dynamic_axes=sides | {"planes": {2: "y", 3: "x"}},
        opset_version=18,
        dynamo=False,
    )
    return onnx.load_from_string(exported.getvalue())


def write_without_weights(name: str, network: torch.nn.Module, *example: torch.Tensor) -> None:
    # The exporter merges weights that are equal, as many are before training.
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter)
    model = _exported(network, example)
    for tensor in model.graph.initializer:
        onnx.external_data_helper.set_external_data(tensor, "weights")
        tensor.ClearField("raw_data")
    (SHIPPED / f"{name}.onnx").write_bytes(model.SerializeToString())


def write_in_eight_bits(network: torch.nn.Module, weights: Weights, examples: Sequence[Example]) -> None:
    """A graph that holds its weights, and whose convolutions work on integers."""
    network.load_state_dict({key: torch.tensor(each) for key, each in weights.items()})
    inputs = list(inspect.signature(network.forward).parameters)
    batches = [stacked([example[: len(inputs)]]) for example in examples]
    feeds = (dict(zip(inputs, map(np.asarray, batch), strict=True)) for batch in batches)
    model = _exported(network, batches[0])
    quantization.quantize_static(
        model,
        SHIPPED / f"{IN_EIGHT_BITS}.onnx",
        SimpleNamespace(get_next=partial(next, feeds, None)),
        quantization.QuantFormat.QOperator,
        per_channel=True,
        # With an eighth bit, sums overflow on processors that lack the VNNI instructions.
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        nodes_to_quantize=[node.name for node in model.graph.node if node.name.startswith("/body")],
        calibrate_method=quantization.CalibrationMethod.Percentile,
        extra_options={"CalibPercentile": IN_RANGE, "CalibTensorRangeSymmetric": False},
    )


def main(rooms: Annotated[Path, typer.Argument(help="A folder of traced rooms.")]) -> None:
    """Write every graph into the package."""
    colours, plane = torch.ones(1, 3, 32, 32), torch.ones(1, 1, 32, 32)
    write_without_weights("denoiser", Denoiser(), colours, colours.clone(), torch.ones(1, 3, 15))
    write_without_weights("inpainter", Inpainter(), colours, colours.clone(), plane)
    write_without_weights(
        "render-denoiser", RenderDenoiser(), colours, plane, *map(torch.clone, [colours] * 2)
    )
    write_without_weights("upscaler", Upscaler(), colours, colours.clone(), torch.ones(1, 8))

    random = np.random.default_rng(0)
    crops = Crops([synthetic(random, 40)], [1])
    traced = [np.load(path).astype(np.float32) for path in sorted(rooms.glob("*.npy"))]
    examples = [render_example(random, crops, traced) for _ in range(CALIBRATION_EXAMPLES)]
    write_in_eight_bits(RenderDenoiser(), shipped_weights("render-denoiser"), examples)


if __name__ == "__main__":
    typer.run(main)
