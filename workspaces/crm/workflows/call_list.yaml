# yaml-language-server: $schema=../../../schemas/workflow.schema.json
description: Whom the account managers call today
schedule: 00 00 06 * * ?
nodes:
  key_accounts:
    type: ADB for MySQL
    datasource: adb_source
    script: key_accounts.sql.j2
    depends_on: [//sales/adb_task/high_value_finished_orders]
