# yaml-language-server: $schema=../../../../schemas/workflow.schema.json
description: Finished orders, then the valuable ones
schedule: 00 00 02 * * ?
parameters:
  bizdate: ${yyyy-mm-dd}
nodes:
  finished_orders:
    type: ADB for MySQL
    script: finished_orders.sql.j2
    outputs: [finished_orders]
  high_value_finished_orders:
    type: ADB for MySQL
    script: high_value_finished_orders.sql.j2
    depends_on: [finished_orders]
    outputs: [high_value_finished_orders]
