"""The napari plugin: a panel each for `inpaint`, `denoise` and `upscale`."""
