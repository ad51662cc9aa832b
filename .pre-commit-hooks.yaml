- id: lhmc-validate
  name: lhmc validate
  description: Check every workspace and environment.
  entry: lhmc validate
  language: python
  pass_filenames: false
  # A commit that only deletes a file can break another, and would otherwise skip the hook.
  always_run: true
