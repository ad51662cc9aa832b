repos:
  - repo: local
    hooks:
      - id: lhmc-validate
        name: lhmc validate
        entry: lhmc validate
        language: system
        pass_filenames: false
        # A commit that only deletes a file can break another, and would otherwise skip the hook.
        always_run: true
