# For Zensical, which docs/site/build.py runs.
site_name: cockpit-gaze
site_description: The manual of cockpit-gaze, a gaze tracker for cockpits and simulators
docs_dir: build/pages
site_dir: build/site
use_directory_urls: false # the pages also open from the disk

validation:
  invalid_links: true
  invalid_link_anchors: true

theme:
  font: false # nothing is loaded from another host
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
extra_css: [site.css]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } } # the same anchors as on GitHub

nav:
  - Start: index.md
  - Tutorials:
      - tutorials/your-face.md
      - tutorials/cockpit.md
      - tutorials/study.md
  - How-to:
      - troubleshooting.md
      - Set up:
          - hardware.md
          - cameras.md
          - calibration.md
          - two-seats.md
          - operation.md
      - Track and record:
          - console.md
          - tracking.md
          - recording.md
          - own-model.md
      - Analyse:
          - analysis.md
          - player.md
      - Connect a program:
          - api.md
          - library.md
          - simulators.md
          - psychopy.md
      - Applications:
          - experiments.md
          - wheelchair.md
          - wheelchair-safety.md
          - driver-load.md
  - Reference:
      - reference/commands.md
      - reference/samples.md
      - reference/files.md
      - reference/python.md
      - reference/grpc.md
      - rig.md
      - tables.md
      - glossary.md
      - CHANGELOG.md
  - Background:
      - accuracy.md
      - performance.md
      - events.md
      - architecture.md
      - model-card.md
      - training.md
      - analysis-measures.md
      - calibration-results.md
      - driver-load-methods.md
      - driver-load-results.md
      - wheelchair-results.md
      - papers.md
