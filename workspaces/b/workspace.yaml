# The receiving side of a hand-off between two DataArts workspaces. Workspace a sends.
format: 1
platform: dataarts
defaults:
  workflow: {timezone: Asia/Shanghai}
environments:
  dev:
    project: b_dev
    project_id: 0123456789abcdef0123456789abcdef
    workspace_id: bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb1
    region: cn-north-4
  prod:
    project: b
    project_id: 0123456789abcdef0123456789abcdef
    workspace_id: bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb2
    region: cn-north-4
