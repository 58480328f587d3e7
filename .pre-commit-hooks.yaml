- id: truepass-audit
  name: truepass audit
  description: The branch's tests catch the bug that it fixes, and none was weakened.
  entry: truepass audit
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
