"""Intel's Open Image Denoise, called in this process so that it is timed warm. It is a peer, never a need."""

import ctypes
import os
from functools import cache

import numpy as np

# conda-forge's `openimagedenoise` holds the library. If it finds no CPU, put its libstdc++ in LD_PRELOAD.
LIBRARY = os.environ.get("OIDN_LIBRARY", "libOpenImageDenoise.so")
CPU, FLOAT3 = 1, 3


@cache
def _filter(guided):
    library = ctypes.CDLL(LIBRARY)
    library.oidnNewDevice.restype = library.oidnNewFilter.restype = ctypes.c_void_p
    device = ctypes.c_void_p(library.oidnNewDevice(CPU))
    library.oidnCommitDevice(device)
    return library, device, ctypes.c_void_p(library.oidnNewFilter(device, b"RT"))


def denoise(radiance, guides=()):
    """`radiance` through the default ray-tracing filter; `guides` are the albedo and the normal."""
    library, device, network = _filter(bool(guides))
    given = zip((b"color", b"albedo", b"normal"), (radiance, *guides), strict=False)
    buffers = {name: np.ascontiguousarray(layer, np.float32) for name, layer in given}
    buffers[b"output"] = np.empty_like(buffers[b"color"])
    for name, layer in buffers.items():
        sizes = map(ctypes.c_size_t, (layer.shape[1], layer.shape[0], 0, 0, 0))
        library.oidnSetSharedFilterImage(network, name, ctypes.c_void_p(layer.ctypes.data), FLOAT3, *sizes)
    library.oidnSetFilterBool(network, b"hdr", True)
    library.oidnCommitFilter(network)
    library.oidnExecuteFilter(network)
    message = ctypes.c_char_p()
    if library.oidnGetDeviceError(device, ctypes.byref(message)):
        raise RuntimeError(f"Open Image Denoise failed: {message.value.decode()}")
    return buffers[b"output"]
