# The site's settings are in the top-level _quarto.yml.
project:
  type: website

metadata-files: [nbdev.yml, ../_quarto.yml]
