# yaml-language-server: $schema=../../schemas/workspace.schema.json
format: 1
platform: dataworks
vars: {db: adb_demo}
defaults:
  workflow: {owner: "1000000000000002", timezone: Asia/Shanghai}
  node: {owner: "1000000000000002", resource_group: Serverless_res_group_1_2}
environments:
  dev: {project: crm_dev, project_id: 10003, region: cn-shanghai, vars: {db: adb_dev}}
  prod: {project: crm, project_id: 10004, region: cn-shanghai}
