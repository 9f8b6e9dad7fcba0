site_name: bayeslcr
site_description: Bayesian latent class analysis and regression for questionnaire data
use_directory_urls: false # so that the built pages open from a folder, with no server

theme:
  name: readthedocs
  highlightjs: false # it would load from another host
extra_css: [style.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Start:
      - tutorial.md
      - page.md
      - r.md
      - From other software: other-software.md
      - glossary.md
  - Guide:
      - input.md
      - classes.md
      - results.md
      - dependence.md
      - analysis.md
      - surveys.md
      - long-runs.md
  - Other designs:
      - profiles.md
      - diagnostic-tests.md
      - transitions.md
      - trajectories.md
      - groups.md
      - The CSHQ: cshq.md
  - Writing up:
      - Report and workbook: report.md
      - Manuscripts: manuscript.md
      - plots.md
  - Reference:
      - reading-rules.md
      - model.md
      - methods.md
      - combinations.md
      - api.md
      - format.md
      - validation.md
      - performance.md
