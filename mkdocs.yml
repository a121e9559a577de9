site_name: slimpyomo
site_dir: build/site
use_directory_urls: false
hooks: [docs/hooks.py]
exclude_docs: "*.py*"

nav:
  - Home: index.md
  - Start here:
      - install.md
      - tutorial.md
      - choosing.md
  - Guides:
      - guides/clinical-score.md
      - guides/credit-card.md
      - guides/questionnaire.md
      - guides/own-block.md
      - guides/own-loss.md
      - guides/another-solver.md
      - guides/survival.md
      - guides/service.md
  - Explanation:
      - explanation/how-it-works.md
      - explanation/certificates.md
      - explanation/new-rows.md
      - explanation/full-size.md
      - explanation/formulations.md
      - explanation/rule-search.md
  - Reference:
      - reference/estimators.md
      - reference/tables.md
      - reference/likert.md
      - reference/rules.md
      - reference/heavy-sets.md
      - reference/cards.md
      - reference/file-format.md
      - reference/evaluation.md
      - reference/baselines.md
      - reference/models.md
      - reference/blocks.md
      - reference/writing-blocks.md
      - reference/solving.md
      - reference/command.md
      - reference/limits.md
      - reference/api.md
      - glossary.md
  - About:
      - benchmarks.md
      - published.md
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
