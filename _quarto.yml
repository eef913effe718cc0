project:
  type: website

website:
  title: mixnb
  description: Gaussian mixtures that choose their own size
  search: true
  page-navigation: true
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - text: Start
        href: index.ipynb
      - section: Tutorials
        contents: tutorials/*.ipynb
      - section: Estimators
        contents:
          - estimators/04_clusterer.ipynb
          - estimators/05_density.ipynb
          - estimators/22_detector.ipynb
          - estimators/07_regressor.ipynb
          - estimators/09_classifier.ipynb
          - estimators/11_gaussian.ipynb
          - estimators/28_bayesian.ipynb
      - section: Reading and keeping results
        contents:
          - clusters/07_contrasts.ipynb
          - view/11_profile.ipynb
          - estimators/25_sizes.ipynb
          - model/17_blame.ipynb
          - estimators/23_keeping.ipynb
      - section: REM
        contents:
          - inference/10_peaks.ipynb
          - auto: strategies/rem/*.ipynb
      - section: Merge
        contents:
          - inference/12_moves.ipynb
          - auto: strategies/merge/*.ipynb
      - section: Conditional EM
        contents: strategies/conditional/*.ipynb
      - section: Kinds of column
        contents:
          - data/21_kinds.ipynb
          - data/16_scales.ipynb
          - data/17_categories.ipynb
          - data/18_column.ipynb
          - data/19_bends.ipynb
          - data/20_ranks.ipynb
          - data/22_outline.ipynb
          - inference/20_skew.ipynb
          - inference/16_recognition.ipynb
          - data/23_coding.ipynb
          - inference/17_hidden.ipynb
          - inference/18_latent_classes.ipynb
          - inference/19_splitting.ipynb
      - section: Mixtures
        contents: model/*.ipynb
      - section: From components to clusters
        contents: clusters/*.ipynb
      - section: What strategies share
        contents: strategies/*.ipynb
      - section: Inference
        contents:
          - inference/01_passes.ipynb
          - inference/02_em.ipynb
          - inference/03_updates.ipynb
          - inference/04_priors.ipynb
          - inference/05_acceleration.ipynb
          - inference/06_criteria.ipynb
          - inference/07_fitter.ipynb
          - inference/08_floor.ipynb
          - inference/09_folds.ipynb
          - inference/11_starts.ipynb
          - inference/13_views.ipynb
          - inference/14_classes.ipynb
          - inference/15_progress.ipynb
          - inference/21_tails.ipynb
          - inference/22_directions.ipynb
          - inference/23_factors.ipynb
          - inference/24_variational.ipynb
          - inference/25_device_pass.ipynb
          - inference/26_selection.ipynb
      - section: Components
        contents: components/*.ipynb
      - section: Data
        contents:
          - auto: data/0*.ipynb
          - data/10_types.ipynb
          - data/11_roles.ipynb
          - data/12_frames.ipynb
          - data/13_tables.ipynb
          - data/14_codes.ipynb
          - data/15_labels.ipynb
          - data/24_schema.ipynb
          - data/25_templates.ipynb
          - data/26_devices.ipynb
          - data/27_errors.ipynb
      - section: Kernels
        contents: kernels/*.ipynb
      - section: Base
        contents: base/*.ipynb
      - section: Inside the estimators
        contents:
          - estimators/01_fitted.ipynb
          - estimators/02_chunks.ipynb
          - estimators/03_base.ipynb
          - estimators/06_thresholds.ipynb
          - estimators/08_predictions.ipynb
          - estimators/10_labels.ipynb
          - estimators/12_gaussian_settings.ipynb
          - estimators/13_resampling.ipynb
          - estimators/14_stream.ipynb
          - estimators/15_wishes.ipynb
          - estimators/16_outputs.ipynb
          - estimators/17_class_tables.ipynb
          - estimators/18_fragility.ipynb
          - estimators/19_regression_search.ipynb
          - estimators/20_expert_tables.ipynb
          - estimators/21_detection.ipynb
          - estimators/24_loading.ipynb
          - estimators/26_settings.ipynb
          - estimators/27_profiling.ipynb
          - estimators/29_deconvolving.ipynb
      - section: Plots and widgets
        contents: view/*.ipynb
      - section: Reference
        contents: [reference/api.qmd, reference/01_figures.ipynb, reference/02_limits.ipynb]

format:
  html:
    # The default theme and MathML need no download, so the site reads offline.
    html-math-method: mathml
    toc: true
    code-overflow: wrap
    grid:
      body-width: 920px
    include-in-header:
      text: |
        <style>
        .cell-output-display img { max-width: 100%; height: auto; }
        math { font-family: "Latin Modern Math", "STIX Two Math", "Cambria Math", "DejaVu Math TeX Gyre", math; }
        math[display="block"] { overflow-x: auto; overflow-y: hidden; margin: 0.6em 0; padding: 0.2em 0; }
        /* Browsers leave no space around names such as log. */
        mrow > mi[mathvariant="normal"]:first-child + mo:last-child { padding-right: 0.17em; }
        mrow:not(:first-child):has(> mi[mathvariant="normal"]:first-child + mo:last-child) { padding-left: 0.12em; }
        main table.table { margin-bottom: 1.2rem; }
        main col { width: auto !important; }
        main h2 { margin-top: 2rem !important; }
        main dd { margin-left: 1.5rem; }
        main td code { white-space: nowrap; }
        .cell-output table { width: auto; }
        .cell-output table :is(th, td) { padding: 0.2rem 0.7rem; text-align: right; }
        pre code { font-size: 0.8rem; }
        </style>
