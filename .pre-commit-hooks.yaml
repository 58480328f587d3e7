- id: truepass-audit
  name: truepass audit
  description: The tests prove each part of the branch's change, and none was weakened.
  entry: truepass audit --allow-empty
  language: python
  # A change that only deletes a test, or deselects it in the settings, has no Python file to pass.
  always_run: true
  pass_filenames: false
- id: truepass-scan
  name: truepass scan
  description: No secret is in the files, or in the archives among them.
  entry: truepass scan
  language: python
  require_serial: true
