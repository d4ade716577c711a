"""Small random Mitsuba scenes, traced path by path: ``python -m fewlux.training.rooms --help``.

Their surfaces are plain, so that their light is easy to clean. Textures are laid on afterwards.
"""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import mitsuba as mi
import numpy as np
import typer
from numpy.random import Generator

import fewlux
from fewlux.training.films import PATHS
from fewlux.training.scenes import log_uniform

SIDE = 160
# The clean light comes from this many batches of `PATHS` paths.
BATCHES = 6
LAYERS = "albedo:albedo,normal:sh_normal,place:uv,shape:shape_index"

Plugin = dict[str, Any]


def _colour(random: Generator, level: float, spread: float) -> Plugin:
    tint = random.lognormal(0, spread, 3)
    return {"type": "rgb", "value": list(level * tint / tint.max())}


def _surface(random: Generator, shiny: float) -> Plugin:
    colour = _colour(random, random.uniform(0.15, 0.9), random.choice([0.1, 0.4, 1.3]))
    roughness = log_uniform(random, 0.03, 0.5)
    shiny_ones: list[Plugin] = [
        {"type": "roughplastic", "diffuse_reflectance": colour, "alpha": roughness},
        {"type": "roughconductor", "specular_reflectance": colour, "alpha": roughness},
        {"type": "conductor", "specular_reflectance": colour},
        {"type": "roughdielectric", "alpha": roughness},
        {"type": "dielectric"},
    ]
    if random.random() < shiny:
        return shiny_ones[random.choice(5, p=[0.3, 0.3, 0.08, 0.12, 0.2])]
    return {"type": "diffuse", "reflectance": colour}


def _thing(random: Generator, shiny: float) -> Plugin:
    sides = log_uniform(random, 0.1, 0.5) * random.lognormal(0, 0.6, 3).clip(0.15, 2.2)
    is_ball = random.random() < 0.35
    sides = np.full(3, sides[1]) if is_ball else sides
    height = sides[1] + (random.uniform(0, 2) if random.random() < 0.2 else 0)
    axis = [0, 1, 0] if random.random() < 0.8 else random.dirichlet([1, 1, 1]) ** 0.5
    place = mi.ScalarTransform4f().translate([random.uniform(-1.7, 1.7), height, random.uniform(-1.7, 1.2)])
    place = place.rotate(list(axis), random.uniform(0, 90)).scale(list(sides))
    return {"type": "sphere" if is_ball else "cube", "to_world": place, "bsdf": _surface(random, shiny)}


def _panel(centre: Any, facing: Any, half_side: float) -> Plugin:
    up = [0, 1, 0] if abs(facing[1]) < 0.9 else [0, 0, 1]
    place = mi.ScalarTransform4f().look_at(list(centre), list(np.add(centre, facing)), up)
    return {"type": "rectangle", "to_world": place.scale(half_side)}


def _lamp(random: Generator, ceiling: float) -> Plugin:
    size = log_uniform(random, 0.12, 0.8)
    centre = [random.uniform(-1.4, 1.4), random.uniform(0.5, 0.9) * ceiling, random.uniform(-1.5, 1.5)]
    shape = {"type": "sphere", "center": centre, "radius": 0.7 * size}
    if random.random() < 0.55:
        shape = _panel([centre[0], ceiling - 0.01, centre[2]], [0, -1, 0], size)
    glow = _colour(random, log_uniform(random, 1, 6) / size**2, 0.35)
    return shape | {"emitter": {"type": "area", "radiance": glow}}


def _sky(random: Generator) -> list[Plugin]:
    towards = np.array([random.normal(), random.uniform(0.4, 1.5), random.normal()])
    size = log_uniform(random, 1, 8)
    glow = {"type": "area", "radiance": _colour(random, log_uniform(random, 400, 4000) / size**2, 0.2)}
    sun: Plugin = {"type": "sphere", "center": list(40 * towards / np.linalg.norm(towards)), "radius": size}
    sky: Plugin = {"type": "constant", "radiance": _colour(random, log_uniform(random, 0.1, 1), 0.35)}
    return [sky, sun | {"emitter": glow}][: 1 + (random.random() < 0.8)]


def room(random: Generator) -> Plugin:
    """A floor with things on it: in a room, under the sky, or in the dark."""
    setting = random.choice(["room", "sky", "dark"], p=[0.5, 0.27, 0.23])
    ceiling, shiny = random.uniform(2.5, 4), random.choice([0, 0.3, 0.8])
    walls = [_panel([0, 0, 0], [0, 1, 0], 2 if setting == "room" else random.uniform(2, 9))]
    sides = [([0, 2, -2], [0, 0, 1]), ([-2, 2, 0], [1, 0, 0]), ([2, 2, 0], [-1, 0, 0])]
    walls += [_panel(*side, 2) for side in sides if setting == "room" or random.random() < 0.2]
    walls += [_panel([0, ceiling, 0], [0, -1, 0], 2)] if setting == "room" else []
    things = [wall | {"bsdf": _surface(random, 0.12)} for wall in walls]
    things += [_thing(random, shiny) for _ in range(random.integers(3, 14))]
    lamps = [_lamp(random, ceiling) for _ in range(random.choice([1, 1, 2, 3]))]
    things += _sky(random) if setting == "sky" else lamps

    eye = [random.normal(0, 1), random.uniform(0.6, 3), random.uniform(4, 7)]
    aim = [random.normal(0, 0.6), random.uniform(0.2, 2.6 if setting == "room" else 1), 0]
    sensor = {
        "type": "thinlens",
        "aperture_radius": log_uniform(random, 0.03, 0.3) if random.random() < 0.15 else 1e-4,
        "focus_distance": eye[2],
        "fov": log_uniform(random, 14, 48),
        "to_world": mi.ScalarTransform4f().look_at(eye, aim, [0, 1, 0]),
        "film": {"type": "hdrfilm", "width": SIDE, "height": SIDE, "rfilter": {"type": "box"}},
    }
    named = {f"thing{index}": thing for index, thing in enumerate(things)}
    return {"type": "scene", "integrator": {"type": "path", "max_depth": 7}, "sensor": sensor, **named}


def traced(description: Plugin) -> np.ndarray:
    """The planes that `films.Room` names."""
    scene = mi.load_dict(description)
    render: Any = partial(mi.render, scene)
    paths = [np.array(render(spp=1, seed=seed)) for seed in range(PATHS)]
    # The clean light shares no path with the noisy one.
    mean = np.array(render(spp=BATCHES * PATHS, seed=PATHS))
    first_hits = mi.load_dict({"type": "aov", "aovs": LAYERS})
    smooth, sharp = (np.array(render(integrator=first_hits, spp=spp))[..., -9:] for spp in (6, 1))
    albedo, normal = smooth[..., :3].clip(0, 1), smooth[..., 3:6]
    light = fewlux.denoise(mean, domain="radiance", method="patches", effort="fast", threads=1)
    planes = np.concatenate([light, albedo, normal, sharp[..., 6:], *paths], axis=-1)
    return np.moveaxis(np.nan_to_num(planes).clip(-1, 6e4), -1, 0).astype(np.float16, order="C")


def main(folder: Path, count: Annotated[int, typer.Option(help="How many scenes to trace.")] = 300) -> None:
    """Trace scenes into FOLDER. A stopped run goes on where it was."""
    mi.set_variant("llvm_ad_rgb")
    folder.mkdir(exist_ok=True)
    for seed in range(count):
        if not (path := folder / f"{seed:04}.npy").exists():
            np.save(path, traced(room(np.random.default_rng(seed))))


if __name__ == "__main__":
    typer.run(main)
