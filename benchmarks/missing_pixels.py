"""How well missing pixels are filled in still images."""

import matplotlib.pyplot as plt
import numpy as np
from harness import ROOT, images, main, psnr, random_mask, table
from peers import fsr_score
from skimage.draw import circle_perimeter, disk, line, polygon

import fewlux

TABLE_3_RATES = (0.8, 0.5, 0.3, 0.2)
# Published: the paper's method, PLE and Delaunay.
TABLE_3 = {
    "castle": ((56.49, 40.60, 33.22, 30.65), (48.26, 38.34, 33.01, 30.07), (32.64, 28.69, 26.86, 25.95)),
    "mushroom": ((54.83, 41.69, 34.85, 32.04), (49.25, 40.72, 35.36, 32.06), (36.02, 31.81, 29.72, 28.69)),
    "train": ((52.94, 35.12, 27.56, 25.14), (44.01, 32.75, 27.46, 24.73), (28.75, 24.83, 23.07, 22.26)),
    "horses": ((56.35, 39.90, 32.75, 30.43), (48.83, 38.52, 32.99, 30.26), (33.92, 29.89, 28.09, 27.30)),
}


def score(image, rate, shared=True, **options):
    known = random_mask(image.shape[: 2 if shared else 3], rate)
    return psnr(image, fewlux.inpaint(image, known, dtype="float32", **options))


def mean_score(pictures, rate, **options):
    return float(np.mean([score(image, rate, **options) for image in pictures.values()]))


def paper_table():
    ours = {"method": "delaunay"}, {"method": "subspace", "effort": "best"}, {"effort": "best"}
    pictures, rows = images("bsds4"), []
    for column, rate in enumerate(TABLE_3_RATES):
        figures = {
            name: [
                *(row[column] for row in published),
                *(score(pictures[name], rate, False, **o) for o in ours),
            ]
            for name, published in TABLE_3.items()
        }
        figures["**mean**"] = np.mean(list(figures.values()), axis=0).tolist()
        rows += [[f"{rate:.0%}", name, *f, f[0] - f[2], f[4] - f[3]] for name, f in figures.items()]
    header = ["kept", "image", "paper (published)", "PLE (published)", "Delaunay (published)", "delaunay"]
    return table([*header, "subspace", "auto", "paper's margin", "subspace's margin"], rows)


def against_rate():
    pictures, rates = images("kodak"), (0.1, 0.2, 0.4, 0.6, 0.8, 0.9)
    lines = {
        "delaunay": {"method": "delaunay"},
        "subspace": {"method": "subspace"},
        "auto, fast": {"effort": "fast"},
    }
    scores = {
        name: [mean_score(pictures, rate, **options) for rate in rates] for name, options in lines.items()
    }
    figure, axes = plt.subplots(figsize=(6, 4), layout="constrained")
    for name, values in scores.items():
        axes.plot(np.multiply(rates, 100), values, marker="o", label=name)
    axes.set(xlabel="pixels kept, %", ylabel="mean PSNR on kodak, dB")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(ROOT / "docs" / "images" / "rate.png", dpi=110)
    return table(
        ["method", *(f"{rate:.0%}" for rate in rates)], [[name, *values] for name, values in scores.items()]
    )


def fsr():
    """The peer alone, which takes twenty minutes."""
    pictures, rates = images("kodak").items(), (0.1, 0.2, 0.5)
    scores = [float(np.mean([fsr_score(*picture, rate) for picture in pictures])) for rate in rates]
    return table(["kept", *(f"{rate:.0%}" for rate in rates)], [["FSR fast", *scores]])


def drawing(seed):
    """A plan in flat inks with hard edges: walls, hatched rooms, discs and outlines."""
    random, picture = np.random.default_rng(seed), np.full((256, 256), 255, np.uint8)
    for _ in range(14):
        y, x, height, width = *random.integers(0, 200, 2), *random.integers(24, 56, 2)
        room, spacing = picture[y : y + height, x : x + width], random.integers(3, 7)
        down, across = np.indices(room.shape)
        hatch = (down, across, down + across, down - across)[random.integers(4)] % spacing == 0
        room[:] = np.where(hatch, 0, random.choice([160, 208, 255]))
        room[[0, -1]] = room[:, [0, -1]] = 0
    for _ in range(4):
        y, x, radius = *random.integers(30, 226, 2), random.integers(6, 20)
        picture[disk((y, x), radius)], picture[circle_perimeter(y, x, radius)] = 96, 0
        picture[polygon(y + random.integers(-29, 29, 3), x + random.integers(-29, 29, 3))] = 48
        picture[line(*random.integers(0, 256, 4))] = 0
    return picture


def extending():
    prior = fewlux.train(map(drawing, range(1, 9)), method="subspace", extend="shipped")
    before, after = (score(drawing(0), 0.5, method="subspace", prior=each) for each in (None, prior))
    return table(["32 shipped pairs", "with 8 more", "gain"], [[before, after, after - before]])


def uncertainty():
    rows = []
    for rate in (0.2, 0.5):
        inside, misses = [], []
        for image in images("kodak").values():
            known = random_mask(image.shape[:2], rate)
            result = fewlux.inpaint(image, known, full_output=True)
            inside.append(
                100
                * np.mean((np.abs(result.image - image.astype(float)) <= 1.645 * result.uncertainty)[~known])
            )
            misses.append(abs(result.estimated_psnr - psnr(image, result.image)))
        within = f"{np.count_nonzero(np.less(misses, 1))} of {len(misses)}"
        rows.append([f"{rate:.0%}", f"{min(inside):.1f} to {max(inside):.1f} %", within, max(misses)])
    return table(
        ["kept", "errors inside the 90 % interval, by image", "PSNR within 1 dB", "worst miss, dB"], rows
    )


if __name__ == "__main__":
    main(paper_table, against_rate, fsr, extending, uncertainty)
