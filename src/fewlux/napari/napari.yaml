name: fewlux
display_name: fewlux
categories: [Image Processing]
contributions:
  commands:
    - id: fewlux.inpaint
      title: Fill the missing pixels of a layer
      python_name: fewlux.napari.panels:InpaintPanel
    - id: fewlux.denoise
      title: Remove the noise of a layer
      python_name: fewlux.napari.panels:DenoisePanel
    - id: fewlux.upscale
      title: Enlarge or deblur a layer
      python_name: fewlux.napari.panels:UpscalePanel
  widgets:
    - command: fewlux.inpaint
      display_name: Inpaint
    - command: fewlux.denoise
      display_name: Denoise
    - command: fewlux.upscale
      display_name: Upscale
