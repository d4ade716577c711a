"""Writes the networks' ONNX graphs, without their weights: ``python -m fewlux.training.graphs``."""

import inspect
import io

import onnx
import torch

from fewlux.core.archive import SHIPPED
from fewlux.training.networks import Denoiser, Inpainter, RenderDenoiser
from fewlux.training.upscaling import Upscaler


def write_graph(name: str, network: torch.nn.Module, *example: torch.Tensor) -> None:
    # The exporter merges weights that are equal, as many are before training.
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter)
    names = list(inspect.signature(network.forward).parameters)
    sides = {key: {2: "y", 3: "x"} for key, each in zip(names, example, strict=True) if each.ndim == 4}
    exported = io.BytesIO()
    torch.onnx.export(
        network.eval(),
        example,
        exported,  # type: ignore[arg-type]
        input_names=names,
        output_names=["planes"],
        dynamic_axes=sides | {"planes": {2: "y", 3: "x"}},
        opset_version=18,
        dynamo=False,
    )
    model = onnx.load_from_string(exported.getvalue())
    for tensor in model.graph.initializer:
        onnx.external_data_helper.set_external_data(tensor, "weights")
        tensor.ClearField("raw_data")
    (SHIPPED / f"{name}.onnx").write_bytes(model.SerializeToString())


if __name__ == "__main__":
    colours, plane = torch.ones(1, 3, 32, 32), torch.ones(1, 1, 32, 32)
    write_graph("denoiser", Denoiser(), colours, colours.clone(), torch.ones(1, 3, 15))
    write_graph("inpainter", Inpainter(), colours, colours.clone(), plane)
    write_graph("render-denoiser", RenderDenoiser(), colours, plane, colours.clone(), colours.clone())
    write_graph("upscaler", Upscaler(), colours, colours.clone(), torch.ones(1, 8))
