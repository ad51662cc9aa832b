"""Cron expressions in each platform's dialect. The grammar is ours, as croniter accepts too much; it only iterates."""

from lhmc.timing.cron.dialect import DATAARTS, DATAWORKS, CronDialect
from lhmc.timing.cron.expression import Cron
from lhmc.timing.cron.fields import CronError
from lhmc.timing.cron.parse import MAX_CRON_LENGTH, parse_cron

__all__ = ["DATAARTS", "DATAWORKS", "MAX_CRON_LENGTH", "Cron", "CronDialect", "CronError", "parse_cron"]
