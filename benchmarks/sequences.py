"""Missing samples in video and light fields."""

import numpy as np
from harness import DATA, images, main, psnr, random_mask, table, timed
from skimage.transform import downscale_local_mean, rescale

import fewlux

# The longer clips are cut to the length of the others.
FRAMES = 14


def clips():
    for path in sorted((DATA / "video").glob("*.mkv")):
        clip = np.asarray(fewlux.read(path))[:FRAMES]
        yield path.stem, clip, "tyxc"[: clip.ndim]


def light_fields():
    for folder in sorted((DATA / "lightfield").iterdir()):
        views = np.array(list(images(f"lightfield/{folder.name}").values()))
        yield folder.name, views.reshape(5, 5, *views.shape[1:]), "uvyxc"


def gains(scenes, rate, choices):
    """Each scene's PSNR by Delaunay, frame by frame, and the gain of each choice of options over that."""
    rows = {}
    for name, truth, axes in scenes:
        known, outer = random_mask(truth.shape[: axes.index("x") + 1], rate), truth.shape[: axes.index("y")]
        scores = []
        for options in [{"method": "delaunay"}, *choices.values()]:
            filled = fewlux.inpaint(truth, known, axes=axes, dtype="float32", **options)
            scores.append(float(np.mean([psnr(truth[index], filled[index]) for index in np.ndindex(outer)])))
        rows[name] = [scores[0], *(score - scores[0] for score in scores[1:])]
    rows["**mean**"] = np.mean(list(rows.values()), axis=0).tolist()
    lines = [[name, first, *(f"{gain:+.2f}" for gain in rest)] for name, (first, *rest) in rows.items()]
    return table(["scene", "delaunay, dB", *choices], lines)


def video_samples():
    efforts = {effort: {"effort": effort} for effort in ("fast", "balanced", "best")}
    return gains(clips(), 0.6, {"subspace": {"method": "subspace"}, **efforts})


def pans():
    """Frames cut from a photograph at twice their size, so that the motion need not be by whole pixels."""
    scene = rescale(images("kodak")["kodim08"] @ (0.299, 0.587, 0.114), 2, order=3)
    for down, across in ((0, 3), (0, 12), (2.5, 12.5)):
        corners = np.rint(2 * np.outer(range(FRAMES), (down, across))).astype(int)
        clip = np.array([downscale_local_mean(scene[y:, x:][:576, :704], 2) for y, x in corners])
        yield f"{down:g} down, {across:g} across", clip.round().astype(np.uint8), "tyx"


def video_pans():
    return gains(pans(), 0.6, {effort: {"effort": effort} for effort in ("fast", "balanced")})


def light_field_samples():
    return gains(light_fields(), 0.04, {"subspace": {"method": "subspace"}, "auto": {}})


def frame_cost():
    """Run it on an idle machine."""
    rows = []
    for name, clip, axes in clips():
        if name in ("foreman", "news-rgb"):
            known = random_mask(clip.shape[:3], 0.6)
            still = min(timed(fewlux.inpaint, clip[0], known[0])[1] for _ in range(3))
            frame = timed(fewlux.inpaint, clip, known, axes=axes)[1] / len(clip)
            rows.append([name, still, frame, f"{frame / still:.2f}x"])
    return table(["clip", "one frame as a still, s", "a frame of the clip, s", "cost"], rows)


if __name__ == "__main__":
    main(video_samples, video_pans, light_field_samples, frame_cost)
