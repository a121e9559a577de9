site_name: slimpyomo
site_dir: build/site
use_directory_urls: false
hooks: [docs/hooks.py]
exclude_docs: "*.py*"

nav:
  - Home: index.md
  - getting-started.md
  - Fitting:
      - tables.md
      - survival.md
      - likert.md
      - rules.md
      - command.md
  - Using a card:
      - cards.md
      - evaluation.md
      - service.md
      - baselines.md
      - heavy-sets.md
  - Modelling:
      - formulations.md
      - models.md
      - blocks.md
      - writing-blocks.md
      - own-loss.md
      - solving.md
      - certificates.md
  - Reference:
      - limits.md
      - api.md
      - benchmarks.md
      - architecture.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false
extra_css: [style.css]

markdown_extensions:
  - pymdownx.arithmatex: { generic: true }
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            filters: ["!^_", "!^(sections|holds|ranks|reached_by|require_order)$"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
