"""DataWorks' types of node, resource and function."""

from typing import Any

from lhmc.model.node_type import NodeType
from lhmc.platforms.base import index_types

# What the second column implies. `script` is shell code that gets `${name}` replaced rather than `$1`.
_CODE: dict[str, dict[str, Any]] = {
    "": {},
    "none": {"variables": "none"},
    "text": {"needs_code": True},
    "script": {"needs_code": True},
    "sql": {"needs_code": True},
    "shell": {"needs_code": True, "variables": "shell"},
    "python": {"needs_code": True, "variables": "shell"},
    "pyodps": {"needs_code": True, "variables": "args"},
    "resource": {"kind": "resource", "variables": "none"},
    "function": {"kind": "function", "variables": "none"},
}

# name | code, with sqlglot's dialect | language | extension | data source type, ! if one must be named | other names
_TABLE = """
LEGACY_SHELL                       | shell          | shell-script   | .sh
DIDE_SHELL                         | shell          | shell-script   | .sh    |                            | Shell
PERL                               | script         | shell-script   | .pl
SUB_PROCESS                        | none
VIRTUAL_WORKFLOW                   | none
COMBINED_NODE                      |                |                | .json
VIRTUAL                            | none
CONTROLLER_ASSIGNMENT              | text           | odps-sql       | .sql   | odps
CONTROLLER_BRANCH                  | none
CONTROLLER_JOIN                    | none
CONTROLLER_CYCLE                   | none
CONTROLLER_CYCLE_START             | none
CONTROLLER_CYCLE_END               | text           | odps-sql       | .sql
CONTROLLER_TRAVERSE                | none
CONTROLLER_TRAVERSE_START          | none
CONTROLLER_TRAVERSE_END            | none
CONTROLLER_WAIT                    | none
SCHEDULER_TRIGGER                  |                | plaintext      | .json
PARAM_HUB                          | none
FTP_CHECK                          |                |                | .json
SSH                                | script         | shell-script   | .sh
CHECK                              |                |                | .json
CHECK_NODE                         |                |                | .json
OSS_INSPECT                        |                |                | .json
CROSS_TENANTS                      |                |                | .json
PYTHON                             | python         | python3        | .py
DATA_PUSH                          |                |                | .json
DATA_QUALITY_MONITOR               |                |                | .json
HIVE                               | sql:hive       | hive-sql       | .sql   | odps
YSF_DESEN                          | sql:hive       |                | .sql   | odps
ODPS_XLIB                          | text           |                | .py    | odps
odps_pl                            | script         | odps-sql       | .pl    | odps                       | ODPS_PERL
ODPS_SQL                           | sql:hive       | odps-sql       | .sql   | odps
LIGHTNING_SQL                      | sql:hive       |                | .sql   | odps
EXTREME_STORAGE                    | script         |                | .sh    | odps
ODPS_SPARK_SQL                     | sql:spark      |                | .sql   | odps
ODPS_MR                            | text           |                | .sql   | odps
PYODPS3                            | pyodps         | python3        | .py    | odps
ODPS_SQL_SCRIPT                    | sql:hive       | odps-script    | .sql   | odps                       | ODPS_SCRIPT
PY_ODPS                            | pyodps         | python2        | .py    | odps                       | PYODPS
ODPS_SHARK                         |                |                | .json  | odps
ODPS_SPARK                         |                |                | .json  | odps
COMPONENT_SQL                      | sql:hive       |                | .sql   | odps
SQL_COMPONENT                      | sql:hive       |                | .sql   | odps
ODPS_PYTHON                        | resource       |                |        | odps
ODPS_JAR                           | resource       |                |        | odps
ODPS_ARCHIVE                       | resource       |                |        | odps
ODPS_FILE                          | resource       |                |        | odps
ODPS_DDL                           | resource       |                |        | odps
ODPS_TABLE                         | resource       |                |        | odps
ODPS_FUNCTION                      | function       |                |        | odps
DataService_studio                 |                |                | .json  | odps
DATAX                              | text           | json           | .json
DATAX2                             | text           | json           | .json
DT                                 |                |                | .json
CDP                                |                |                | .json
DI                                 | text           | json           | .json
RI                                 | text           | json           | .json
DD_MERGE                           |                |                | .json
TT_MERGE                           |                |                | .json
EMR_HIVE                           | sql:hive       | hive-sql       | .sql   | emr
EMR_SPARK                          | script         |                | .sh    | emr
EMR_SPARK_SQL                      | sql:spark      | spark-sql      | .sql   | emr
EMR_MR                             | script         |                | .sh    | emr
EMR_SHELL                          | script         | shell-script   | .sh    | emr
EMR_SPARK_SHELL                    | script         | shell-script   | .sh    | emr
EMR_PRESTO                         | sql:presto     | presto-sql     | .sql   | emr
EMR_IMPALA                         | sql:hive       | impala-sql     | .sql   | emr
EMR_SCOOP                          |                |                |        | emr
EMR_SPARK_STREAMING                | script         |                | .sh    | emr
EMR_HIVE_CLI                       | script         | shell-script   |        | emr
EMR_STREAMING_SQL                  | sql:hive       |                | .sql   | emr
EMR_TRINO                          | sql:trino      | trino-sql      | .sql   | emr
EMR_KYUUBI                         | sql:hive       |                | .sql   | emr
EMR_JAR                            | resource       |                |        | emr
EMR_FILE                           | resource       |                |        | emr
EMR_TABLE                          | resource       |                |        | emr
EMR_FUNCTION                       | function       |                |        | emr
CDH_HIVE                           | sql:hive       | hive-sql       | .sql   | cdh
CDH_SPARK                          | script         |                | .sh    | cdh
CDH_SPARK_SQL                      | sql:spark      | spark-sql      | .sql   | cdh
CDH_MR                             |                |                |        | cdh
CDH_SHELL                          | script         | shell-script   | .sh    | cdh
CDH_SPARK_SHELL                    | script         | shell-script   | .sh    | cdh
CDH_PRESTO                         | sql:presto     | presto-sql     | .sql   | cdh
CDH_IMPALA                         | sql:hive       | impala-sql     | .sql   | cdh
CDH_JAR                            | resource       |                |        | cdh
CDH_FILE                           | resource       |                |        | cdh
CDH_TABLE                          | resource       |                |        | cdh
CDH_FUNCTION                       | function       |                |        | cdh
pai                                |                |                | .json  | pai
PAI_STUDIO                         |                |                | .json  | pai
RECOMMEND_PLUS                     |                |                | .json  | pai
PAI_DLC                            | script         |                | .sh    | pai
alink                              |                |                | .py    | pai
xlab                               |                |                | .json  | pai
PAI_FLOW                           |                | yaml           | .yaml  | pai
HOLOGRES_DEVELOP                   | sql:postgres   |                | .sql   | hologres
HOLOGRES_SYNC                      |                |                | .json  | hologres
HOLOGRES_SQL                       | sql:postgres   | hologres-sql   | .sql   | hologres
HOLOGRES_SYNC_DDL                  |                |                | .json  | hologres
HOLOGRES_SYNC_DATA                 |                |                | .json  | hologres
HOLOGRES_SYNC_DATA_TO_MC           |                |                | .json  | hologres
BLINK_STREAM_SQL                   | sql:           |                | .sql   | flink                      | BLINK_SQL
FLINK_SQL_BATCH                    | sql:           | flink-sql      | .sql   | flink
FLINK_SQL_STREAM                   | sql:           | flink-sql      | .sql   | flink
BLINK_BATCH_SQL                    | sql:           |                | .sql   | flink
BLINK_DATASTREAM                   |                |                | .json  | flink
CLICK_SQL                          | sql:clickhouse | clickhouse-sql | .sql   | clickhouse!
POSTGRESQL                         | sql:postgres   | postgresql-sql | .sql   | postgresql!
MySQL                              | sql:mysql      | mysql-sql      | .sql   | mysql!
Sql Server                         | sql:tsql       | t-sql          | .sql   | sqlserver!                 | SQLSERVER
Oracle                             | sql:oracle     | plsql          | .sql   | oracle!
StarRocks                          | sql:starrocks  | starrocks-sql  | .sql   | starrocks!
DRDS                               | sql:mysql      |                | .sql   | drds!
Doris                              | sql:doris      | doris-sql      | .sql   | doris!
Mariadb                            | sql:mysql      |                | .sql   | mariadb!
Selectdb                           | sql:doris      | sql            | .sql   | selectdb!
Redshift                           | sql:redshift   |                | .sql   | redshift!
Saphana                            | sql:           |                | .sql   | saphana!
Vertica                            | sql:           |                | .sql   | vertica!
OceanBase                          | sql:mysql      |                | .sql   | oceanbase!
DB2                                | sql:           |                | .sql   | db2!
ADB for PostgreSQL                 | sql:postgres   | postgresql-sql | .sql   | analyticdb_for_postgresql!
ADB for MySQL                      | sql:mysql      | adbmysql-sql   | .sql   | analyticdb_for_mysql!
ADB Spark                          |                |                | .json  | adb_spark
ADB Spark SQL                      | sql:spark      | spark-sql      | .sql   | adb_spark
SERVERLESS_SPARK_BATCH             | script         |                | .sh    | emr
SERVERLESS_SPARK_SQL               | sql:spark      | spark-sql      | .sql   | emr
SERVERLESS_SPARK_STREAMING         | script         |                | .sh    | emr
SERVERLESS_KYUUBI                  | sql:hive       |                | .sql   | emr
CUSTOM                             |                |                | .json
EMR_PYSPARK                        | text           |                | .py    | emr
DATA_SYNCHRONIZATION_QUALITY_CHECK |                |                | .json
DEPENDENT                          |                |                | .json
FUNCTION_COMPUTE                   |                |                | .json
NOTEBOOK                           | text           |                | .ipynb
SERVERLESS_PYSPARK                 | text           |                | .py    | emr
PAI_FLOW_TF_READ_FILE_DATA
PAI_FLOW_RAG_SYNC_INDEX
PAI_FLOW_RAG_TEXT_PARSE_CHUNK
"""


def _node_type(row: str) -> NodeType:
    name, code, language, extension, datasource, aliases = [*map(str.strip, row.split("|")), "", "", "", "", ""][:6]
    code, is_sql, dialect = code.partition(":")
    return NodeType(
        name=name,
        # The console's "Shell" is DIDE_SHELL, so the old command needs another name.
        command="SHELL" if name == "LEGACY_SHELL" else name,
        aliases=tuple(aliases.split()),
        language=language or None,
        extension=extension or ".txt",
        datasource_type=datasource.rstrip("!") or None,
        needs_datasource=datasource.endswith("!"),
        sql=dialect if is_sql else None,
        **_CODE[code],
    )


NODE_TYPES = index_types(map(_node_type, _TABLE.strip().splitlines()))
