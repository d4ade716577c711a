"""Noise2Void in CAREamics, on real micrographs. It pins PyTorch, so give it an environment of its own.

Both sides have one core, and their times are that core's.
"""

import tempfile
import time
from functools import partial

import numpy as np
import torch
from careamics import CAREamist
from careamics.config import create_n2v_config
from harness import main, psnr, remembered, table
from lightning.pytorch import Callback, seed_everything
from real_data import PEER_IMAGES, fluorescence_pairs

import fewlux

SECONDS = 300


class Budget(Callback):
    def on_train_start(self, trainer, module):
        self.end = time.process_time() + SECONDS

    def on_train_batch_end(self, trainer, *_):
        trainer.should_stop = time.process_time() > self.end


def peer_score(noisy, truth):
    """With the package's defaults."""
    seed_everything(0)
    noisy = noisy.astype(np.float32)
    config = create_n2v_config("peer", "array", "YX", (64, 64), batch_size=8, num_epochs=10_000)
    with tempfile.TemporaryDirectory() as folder:
        peer = CAREamist(config, work_dir=folder, callbacks=[Budget()], enable_progress_bar=False)
        peer.train(train_data=noisy)
        return psnr(truth, np.squeeze(peer.predict(noisy)[0][0]))


def noise2void():
    torch.set_num_threads(1)
    rows = []
    for (name, noisy), truth in list(fluorescence_pairs())[PEER_IMAGES]:
        theirs = remembered(f"noise2void-{name}", partial(peer_score, noisy, truth))
        fewlux.denoise(noisy, threads=1)
        start = time.process_time()
        ours = fewlux.denoise(noisy, dtype="float32", threads=1)
        rows.append([name, psnr(truth, ours), theirs, time.process_time() - start, SECONDS])
    return table(["image", "ours, dB", "peer, dB", "ours, s", "the peer's training, s"], rows)


if __name__ == "__main__":
    main(noise2void)
