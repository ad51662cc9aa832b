# yaml-language-server: $schema=../../schemas/workspace.schema.json
format: 1
platform: dataworks
defaults:
  workflow: {timezone: Asia/Shanghai}
  node: {rerun_type: ALL_ALLOWED, retries: 2}
environments:
  # `plan` and `deploy` also need each environment's project_id and region.
  dev: {project: example_dev}
  prod: {project: example}
