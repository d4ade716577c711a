"""The networks. Each sees an image less its local mean, over its local contrast, and scales its answer back.

Results therefore follow the data's gain and offset, whatever the weights are. Sides are multiples of 8.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewlux.priors.network import FINENESS
from fewlux.solvers.enlarging import FREQUENCIES

WIDTHS = (32, 64, 128)
# The blur and the scale reach the upscaler as this many numbers.
CODE = 16


def _convolution(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, side, stride, padding=(side - 1) // 2)


def _silent(layer: nn.Conv2d) -> nn.Conv2d:
    """A last layer starts at zero, so that training starts from the input itself."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def _spread(cells: Tensor, side: int) -> Tensor:
    """The mean over three cells each way, at `side` pixels a cell."""
    padded = functional.pad(cells, (1, 1, 1, 1), mode="replicate")
    return functional.interpolate(functional.avg_pool2d(padded, 3, 1), scale_factor=side, mode="bilinear")


def local_mean(planes: Tensor, cell: int) -> Tensor:
    return _spread(functional.avg_pool2d(planes, cell), cell)


def _noise(answer: Tensor, detail: Tensor, sigma: Tensor, scale: Tensor) -> Tensor:
    """Taking a share of the detail for noise is easier to learn than copying it.

    The share stops at 1, so that strong noise can be cancelled exactly.
    """
    share = (answer[:, 3:6] * sigma / scale).clamp(max=1)
    return sigma * answer[:, :3] + share * detail


class ResidualBlock(nn.Module):
    """With `gates`, its features are multiplied by a mix of the network's input.

    That lets it compare its estimate with the samples where there are samples, and only there.
    """

    def __init__(self, width: int, gates: int = 0) -> None:
        super().__init__()
        self.first = _convolution(width, width)
        self.second = _silent(_convolution(width, width))
        self.gate = _convolution(gates, width, 1) if gates else None
        if self.gate is not None and self.gate.bias is not None:
            nn.init.ones_(self.gate.bias)

    def forward(self, features: Tensor, given: Tensor) -> Tensor:
        hidden = self.first(features).relu()
        if self.gate is not None:
            hidden = hidden * self.gate(given)
        return features + self.second(hidden)


class UNet(nn.Module):
    """It works at a half, a quarter and an eighth of the resolution, with `depths` blocks in five stages."""

    def __init__(self, inputs: int, outputs: int, depths: Sequence[int], gated: bool = False) -> None:
        super().__init__()
        fine, middle, coarse = WIDTHS
        gates = 4 * inputs * gated
        stages = zip((fine, middle, coarse, middle, fine), (gates, 0, 0, 0, gates), depths, strict=True)
        # Gates need the input in cells of 2x2. Without them, a head that strides spares that slow shuffle.
        self.cells = nn.PixelUnshuffle(2) if gated else nn.Identity()
        self.head = _convolution(4 * inputs, fine) if gated else _convolution(inputs, fine, 6, 2)
        self.stages = nn.ModuleList(
            nn.ModuleList(ResidualBlock(width, gates) for _ in range(depth)) for width, gates, depth in stages
        )
        self.down = nn.ModuleList([_convolution(fine, middle, 2, 2), _convolution(middle, coarse, 2, 2)])
        self.up = nn.ModuleList([_convolution(coarse, 4 * middle, 1), _convolution(middle, 4 * fine, 1)])
        self.tail = _silent(_convolution(fine, 4 * outputs))

    def forward(self, planes: Tensor, bias: Tensor | None = None) -> Tensor:
        """`bias` is added to the first features, to tell the network what holds for the whole image."""
        given = self.cells(planes)
        if torch.is_autocast_enabled("cpu"):
            given = given.to(torch.bfloat16, memory_format=torch.channels_last)

        def stage(number: int, features: Tensor) -> Tensor:
            for block in self.stages[number].children():
                features = block(features, given)
            return features

        fine = self.head(given)
        fine = stage(0, fine if bias is None else fine + bias[:, :, None, None])
        middle = stage(1, self.down[0](fine))
        coarse = stage(2, self.down[1](middle))
        middle = stage(3, middle + functional.pixel_shuffle(self.up[0](coarse), 2))
        fine = stage(4, fine + functional.pixel_shuffle(self.up[1](middle), 2))
        return functional.pixel_shuffle(self.tail(fine), 2).float()


class Inpainter(nn.Module):
    """Corrects a first estimate of three colours, given which values are known and their noise."""

    def __init__(self) -> None:
        super().__init__()
        self.body = UNet(8, 3, (4, 2, 3, 2, 4), gated=True)

    def forward(self, first: Tensor, known: Tensor, sigma: Tensor) -> Tensor:
        detail = first - local_mean(first, 4)
        contrast = (local_mean((detail * detail).mean(1, keepdim=True), 4) + 1e-14).sqrt()
        noisiness = 2 * sigma / (contrast + sigma)
        # The plane of ones shows the network where the image ends.
        planes = torch.cat([detail / contrast, 2 * known - 1, noisiness, torch.ones_like(sigma)], 1)
        return first + 0.5 * contrast * self.body(planes)


class Denoiser(nn.Module):
    """Cleans three principal components, given the deviation of their noise and its power in 15 bands."""

    def __init__(self) -> None:
        super().__init__()
        self.body = UNet(6, 6, (2, 2, 2, 2, 3))
        self.spectrum = nn.Sequential(nn.Linear(45, 64), nn.ReLU(), nn.Linear(64, WIDTHS[0]))

    def forward(self, noisy: Tensor, sigma: Tensor, bands: Tensor) -> Tensor:
        detail = noisy - local_mean(noisy, 8)
        energy = (sigma * sigma).amax(1, keepdim=True) + 0.07 * (detail * detail).sum(1, keepdim=True)
        scale = (local_mean(energy, 4) + 1e-14).sqrt()
        bias = self.spectrum(0.5 * (bands.flatten(1) + 0.01).log())
        answer = self.body(torch.cat([detail, 2 * sigma], 1) / scale, bias)
        return noisy - _noise(answer, detail, sigma, scale)


def _opponents(colours: Tensor) -> Tensor:
    """Brightness, and two differences of colour, which are stretched since a renderer's noise is grey."""
    red, green, blue = colours.split(1, 1)
    return torch.cat([(red + green + blue) / 3, red - blue, (red + blue) / 2 - green], 1)


def _colours(opponents: Tensor) -> Tensor:
    brightness, warmth, purple = opponents.split(1, 1)
    outer = brightness + purple / 3
    return torch.cat([outer + warmth / 2, brightness - 2 * purple / 3, outer - warmth / 2], 1)


class RenderDenoiser(nn.Module):
    """From radiance to clean tones, given each pixel's share of the paths, the albedo and the normals.

    It is told nothing of the noise. Its first inputs and outputs are the denoiser's, so it can start as that.
    """

    def __init__(self) -> None:
        super().__init__()
        self.body = UNet(18, 9, (2, 2, 2, 2, 3))

    def forward(self, radiance: Tensor, counts: Tensor, albedo: Tensor, geometry: Tensor) -> Tensor:
        tones = (1 + radiance.sqrt()).log()
        mean = local_mean(tones, 8)
        detail = _opponents(tones - mean)
        corners = functional.pixel_unshuffle(detail, 2)
        finest = (corners[:, ::4] - corners[:, 1::4] - corners[:, 2::4] + corners[:, 3::4]) / 2
        energy = functional.avg_pool2d((detail * detail).sum(1, keepdim=True), 4)
        variance = functional.avg_pool2d(finest * finest, 2) + 0.004 * energy + 1e-10
        sigma = _spread(variance, 4).sqrt()
        scale = _spread(variance.amax(1, keepdim=True) + 0.07 * energy, 4).sqrt()

        # The mean of tones is darker than the tone of the mean, which the network cannot work out as well.
        counts = counts + 1e-6
        pooled = functional.avg_pool2d(radiance * counts, 4) / functional.avg_pool2d(counts, 4)
        pooled = functional.interpolate((1 + pooled.sqrt()).log(), scale_factor=4)
        share = counts / (counts + local_mean(counts, 8))
        # The tones that even light would give on this albedo.
        contrast = ((albedo + 0.01) / (local_mean(albedo, 8) + 0.01)).sqrt()
        painted = (1 + (mean.exp() - 1) * contrast).log()
        painted = (_opponents(painted - mean) / scale).clamp(-12, 12)

        planes = [detail / scale, 2 * sigma / scale, _opponents(pooled - mean) / scale, painted, 2 * geometry]
        planes += [4 * share - 2, mean[:, 1:2].clamp(max=4) - 1, 3 * (contrast[:, 1:2] - 1)]
        answer = self.body(torch.cat(planes, 1))
        return tones - _colours(_noise(answer, detail, sigma, scale) + sigma * answer[:, 6:] * painted)


class Upscaler(nn.Module):
    """What a linear estimate of three principal components lacks, at `FINENESS` squared places a sample."""

    def __init__(self) -> None:
        super().__init__()
        fine, coarse = WIDTHS[:2]
        self.choice = nn.Sequential(nn.Linear(len(FREQUENCIES) + 2, 32), nn.ReLU(), nn.Linear(32, CODE))
        self.head = _convolution(7, fine)
        self.stages = nn.ModuleList(
            nn.ModuleList(ResidualBlock(width, CODE) for _ in range(depth))
            for width, depth in ((fine, 2), (coarse, 2), (fine, 4))
        )
        self.down = _convolution(fine, coarse, 2, 2)
        self.up = _convolution(coarse, 4 * fine, 1)
        self.tail = _silent(_convolution(fine, 3 * FINENESS**2))

    def forward(self, samples: Tensor, sigma: Tensor, description: Tensor) -> Tensor:
        detail = samples - local_mean(samples, 2)
        contrast = (local_mean((detail * detail).sum(1, keepdim=True), 4) + 1e-14).sqrt()
        # The plane of ones shows the network where the image ends.
        planes = torch.cat([detail / contrast, 3 * sigma / (contrast + sigma), torch.ones_like(contrast)], 1)
        code = self.choice(description)[:, :, None, None]

        def stage(number: int, features: Tensor) -> Tensor:
            for block in self.stages[number].children():
                features = block(features, code)
            return features

        fine = stage(0, self.head(planes.contiguous(memory_format=torch.channels_last)))
        coarse = stage(1, self.down(fine))
        fine = stage(2, fine + functional.pixel_shuffle(self.up(coarse), 2))
        return functional.pixel_shuffle(0.5 * contrast * self.tail(fine), FINENESS)
