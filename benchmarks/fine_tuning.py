"""Fine-tuning on five electron micrographs of nerves, scored on five others. Run it on an idle machine."""

import numpy as np
from harness import images, main, psnr, random_mask, table

import fewlux

MINUTES, RATE = 5, 0.2
EFFORTS = ("fast", "balanced")


def _scores(truths, prior):
    def score(truth, effort):
        known = random_mask(truth.shape, RATE)
        return psnr(truth, fewlux.inpaint(truth, known, prior=prior, effort=effort, dtype=float))

    return np.array([np.mean([score(truth, effort) for truth in truths]) for effort in EFFORTS])


def _gains(as_given):
    """The shipped networks have seen none of these ten images, and no animal is in both halves."""
    nerves = [image for name, image in images("train-more/sem").items() if name.startswith("axon")]
    examples, truths = nerves[:5], nerves[5:]
    prior = fewlux.train(map(as_given, examples), method="network", minutes=MINUTES, on_round=print)
    before, after = _scores(truths, None), _scores(truths, prior)
    rows = zip(EFFORTS, before, after, after - before, strict=True)
    return table(["effort", "shipped, dB", "fine-tuned, dB", "gain"], rows)


def tuned_on_images():
    return _gains(lambda image: image)


def tuned_on_scans():
    random = np.random.default_rng(1)
    return _gains(lambda image: np.where(random.random(image.shape) < RATE, image, np.nan))


if __name__ == "__main__":
    main(tuned_on_images, tuned_on_scans)
