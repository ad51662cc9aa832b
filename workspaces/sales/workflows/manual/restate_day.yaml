# yaml-language-server: $schema=../../../../schemas/workflow.schema.json
description: Rebuild one day of a region's figures, by hand
schedule: manual
parameters:
  day: {required: true}
  region: ASIA
nodes:
  check_day:
    type: Shell
    script: check_day.sh
    parameters: ["${workflow.day}"]
  # These two wait for the check, and not for each other.
  revenue:
    type: ADB for MySQL
    script: revenue.sql.j2
    depends_on: [check_day]
  order_counts:
    type: ADB for MySQL
    script: order_counts.sql.j2
    depends_on: [check_day]
  done:
    type: VIRTUAL
    depends_on: [revenue, order_counts]
