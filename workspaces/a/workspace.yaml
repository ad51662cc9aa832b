# The sending side of a hand-off between two DataArts workspaces. Workspace b receives.
format: 1
platform: dataarts
defaults:
  workflow: {timezone: Asia/Shanghai}
environments:
  dev:
    project: a_dev
    project_id: 0123456789abcdef0123456789abcdef
    workspace_id: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa1
    region: cn-north-4
  prod:
    project: a
    project_id: 0123456789abcdef0123456789abcdef
    workspace_id: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa2
    region: cn-north-4
