# yaml-language-server: $schema=../../../schemas/node.schema.json
description: The hour that has just ended, from the click log
type: ODPS_SQL
schedule: 00 15 00-23/1 * * ?
script: hourly_clicks.sql
parameters:
  day: $[yyyymmdd-1/24]
  hour: $[hh24-1/24]
depends_on:
  - previous_cycle: self
timeout: 50m
