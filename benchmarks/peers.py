"""Other tools that fill missing pixels, each with its documented best settings."""

import cv2
import numpy as np
from harness import psnr, random_mask, remembered
from skimage.restoration import inpaint_biharmonic


def fsr_fast(image, known):
    """OpenCV's frequency selective reconstruction. Its "best" mode scores lower on colour."""
    filled, sampled = np.zeros_like(image), np.ascontiguousarray(image[..., ::-1] * known[..., None])
    cv2.xphoto.inpaint(sampled, known.astype(np.uint8), filled, cv2.xphoto.INPAINT_FSR_FAST)
    return filled[..., ::-1]


def fsr_score(name, image, rate):
    key = f"fsr-{cv2.__version__}-{name}-{rate}"
    return remembered(key, lambda: psnr(image, fsr_fast(image, random_mask(image.shape[:2], rate))))


def biharmonic(image, known):
    return 255 * inpaint_biharmonic(image * known[..., None], ~known, channel_axis=-1)
