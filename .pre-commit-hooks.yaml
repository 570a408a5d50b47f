# Both run on every commit and take no file names: deleting a file can break another.
- id: specloom
  name: specloom
  description: Check the staged specs and decision records. Downloads or builds specloom once.
  entry: scripts/pre-commit-hook --quiet run --staged
  language: script
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]

- id: specloom-system
  name: specloom
  description: The same, with the specloom that is on PATH.
  entry: specloom --quiet run --staged
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
