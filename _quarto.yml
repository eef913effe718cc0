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
      - section: Estimators
        contents: estimators/*
      - section: Strategies
        contents: strategies/*
      - section: Core
        contents: core/*
      - section: Plots and displays
        contents: view/*

format:
  html:
    # The default theme and MathML need no download, so the site reads offline.
    html-math-method: mathml
    toc: true
    code-overflow: scroll
