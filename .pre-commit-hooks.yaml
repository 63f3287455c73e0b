- id: twinproof-check
  name: twinproof check
  description: Validate twinproof.toml, find its rows in the tracker, and keep its table of rows in step.
  entry: twinproof check --write
  language: system
  pass_filenames: false
  files: \.(toml|md)$
