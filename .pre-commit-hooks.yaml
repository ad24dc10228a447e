# Both hooks look at the whole project: deleting a stub, or changing an alias in another
# file, also changes what is generated.
- id: extgen
  name: extgen build
  description: Regenerate the modules whose stubs have changed.
  # pre-commit notices changed files by itself, but not new ones.
  entry: extgen build --fail-on-change
  language: python
  pass_filenames: false
  always_run: true
- id: extgen-check
  name: extgen build --check
  description: Fail if a generated module is out of date, and write nothing.
  entry: extgen build --check
  language: python
  pass_filenames: false
  always_run: true
