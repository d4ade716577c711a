"""Makes a shipped network from nothing: ``python -m fewlux.training.remake --help``."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
import torch
import typer
from PIL import Image
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from fewlux.core.archive import save_archive
from fewlux.priors.network import shipped_weights
from fewlux.training.crops import Crops, pyramid, synthetic
from fewlux.training.examples import denoising_example, inpainting_example
from fewlux.training.films import render_example
from fewlux.training.networks import Denoiser, Inpainter, RenderDenoiser, Upscaler
from fewlux.training.noise_regression import NoiseRegression, regression_example, regression_loss
from fewlux.training.optimising import Example, Trainer, log_squared_error, stacked
from fewlux.training.upscaling import upscaling_example

# Every eighteenth photograph is left out, to score the training and to tune on.
HELD_OUT = slice(5, None, 18)
SYNTHETIC_SCENES = 720
SECONDS_BETWEEN_SAVES = 300


class Recipe(NamedTuple):
    network: Callable[[], nn.Module]
    example: Callable[..., Example]
    loss: Callable[..., Tensor]
    # Of photographs, micrographs and synthetic scenes.
    shares: tuple[float, float, float]
    batch: int
    pace: float
    stored_as: type[np.floating]


def _from_denoiser() -> nn.Module:
    """The network for renders, doing what the denoiser does: its further inputs and outputs are silent."""
    network, start = RenderDenoiser(), shipped_weights("denoiser")
    for name, weights in network.state_dict().items():
        weights.zero_()[tuple(map(slice, start[name].shape))] = torch.tensor(start[name])
    return network


RECIPES = {
    "render-denoiser": Recipe(
        _from_denoiser, render_example, log_squared_error, (0.85, 0, 0.15), 16, 0.8, np.float16
    ),
    "inpainter": Recipe(
        Inpainter, inpainting_example, log_squared_error, (0.76, 0.06, 0.18), 16, 1, np.float16
    ),
    "denoiser": Recipe(Denoiser, denoising_example, log_squared_error, (0.76, 0.06, 0.18), 16, 1, np.float16),
    "upscaler": Recipe(Upscaler, upscaling_example, log_squared_error, (0.86, 0.02, 0.12), 10, 1, np.float16),
    # Real micrographs have noise of their own, which would be taught as signal.
    "noise-regression": Recipe(
        NoiseRegression, regression_example, regression_loss, (0.72, 0, 0.28), 32, 0.5, np.float32
    ),
}


def _read(paths: Sequence[Path]) -> Iterator[np.ndarray]:
    for path in paths:
        with Image.open(path) as image:
            values = np.asarray(image.convert("RGB" if len(image.getbands()) > 2 else "F"), np.float32)
        yield np.moveaxis(np.atleast_3d(values), -1, 0) / max(255, values.max())


def remake(
    name: Literal["inpainter", "denoiser", "render-denoiser", "upscaler", "noise-regression"],
    photographs: Annotated[str, typer.Argument(help="A file that lists clean photographs, one a line.")],
    micrographs: Annotated[str, typer.Argument(help="A file that lists micrographs, one a line.")],
    minutes: Annotated[float, typer.Option(help="How long to train in all, over any restarts.")] = 120,
    rooms: Annotated[Path | None, typer.Option(help="For renders, a folder of traced rooms.")] = None,
) -> None:
    """Train a network on one core, and write NAME.npz. A stopped run goes on from NAME.pt."""
    torch.set_num_threads(1)
    threadpool_limits(1)
    torch.manual_seed(0)
    recipe, random = RECIPES[name], np.random.default_rng(0)
    photos, scans = (
        [Path(line) for line in Path(listing).read_text().splitlines()]
        for listing in (photographs, micrographs)
    )
    held_out = Crops([pyramid(_read(photos[HELD_OUT]), [1])], [1])
    example = examined = recipe.example
    if rooms:
        traced = [np.load(path).astype(np.float32) for path in sorted(rooms.glob("*.npy"))]
        examined = partial(example, rooms=traced[HELD_OUT])
        del traced[HELD_OUT]
        example = partial(example, rooms=traced)
    exam = stacked([examined(random, held_out) for _ in range(128)])
    del photos[HELD_OUT]
    groups = (
        pyramid(_read(photos), [1, 0.7]),
        pyramid(_read(scans), [0.5, 0.33]),
        synthetic(random, SYNTHETIC_SCENES),
    )
    draw = partial(example, crops=Crops(groups, recipe.shares))
    trainer = Trainer(recipe.network(), draw, torch.compile(recipe.loss), batch=recipe.batch)

    checkpoint = Path(f"{name}.pt")
    if checkpoint.exists():
        trainer.resume(checkpoint)
    while trainer.seconds < 60 * minutes:
        pause = time.monotonic() + SECONDS_BETWEEN_SAVES
        while time.monotonic() < pause and trainer.seconds < 60 * minutes:
            trainer.step(trainer.seconds / (60 * minutes), recipe.pace)
        trainer.save(checkpoint)
        weights = trainer.averaged.state_dict()
        arrays = {key: each.numpy().astype(recipe.stored_as, order="C") for key, each in weights.items()}
        save_archive(f"{name}.npz", "weights", arrays)
        with torch.no_grad():
            loss = recipe.loss(trainer.averaged, *exam)
        print(
            f"{trainer.seconds / 60:.0f} minutes, {trainer.steps} steps, held-out loss {loss:.4f}", flush=True
        )


if __name__ == "__main__":
    typer.run(remake)
