site_name: fewlux
site_description: Rebuild images from few measurements
strict: true
theme:
  name: readthedocs
  navigation_depth: 2
# The hooks add the README and the changelog, and order the pages as the README does.
hooks: [docs/site.py]
exclude_docs: |
  site.py
  pictures.py
  __pycache__/
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [docs/site.py]
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
            filters: ["!^_", "!^from_archive$"]
