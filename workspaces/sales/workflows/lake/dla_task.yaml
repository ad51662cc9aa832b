# yaml-language-server: $schema=../../../../schemas/workflow.schema.json
# DataWorks no longer lists a node type for Data Lake Analytics. DLA speaks MySQL's protocol.
description: The same two steps over the files in the data lake
schedule: 00 00 02 * * ?
nodes:
  finished_orders:
    type: MySQL
    datasource: dla_source
    script: finished_orders.sql.j2
  high_value_finished_orders:
    type: MySQL
    datasource: dla_source
    script: high_value_finished_orders.sql.j2
    depends_on: [finished_orders]
    environments:
      dev: {scheduling_type: SKIP}
