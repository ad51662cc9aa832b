# yaml-language-server: $schema=../../../schemas/workflow.schema.json
description: Count yesterday's orders
schedule: 00 00 02 * * ?
parameters:
  bizdate: ${yyyymmdd}
nodes:
  start:
    type: VIRTUAL
  count_orders:
    type: ODPS_SQL
    script: count_orders.sql
    depends_on: [start]
