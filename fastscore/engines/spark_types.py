"""Spark's types and time zones as Arrow's, and back."""

import inspect
import re
from typing import Any

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_type

from fastscore.columns.types import is_list, key_type, value_type

# java.time.ZoneId.SHORT_IDS, which Spark accepts as a session's zone.
_SHORT_ZONES = dict(
    pair.split("=")
    for pair in """
    ACT=Australia/Darwin AET=Australia/Sydney AGT=America/Argentina/Buenos_Aires ART=Africa/Cairo
    AST=America/Anchorage BET=America/Sao_Paulo BST=Asia/Dhaka CAT=Africa/Harare CNT=America/St_Johns
    CST=America/Chicago CTT=Asia/Shanghai EAT=Africa/Addis_Ababa ECT=Europe/Paris EST=-05:00 HST=-10:00
    IET=America/Indiana/Indianapolis IST=Asia/Kolkata JST=Asia/Tokyo MIT=Pacific/Apia MST=-07:00
    NET=Asia/Yerevan NST=Pacific/Auckland PLT=Asia/Karachi PNT=America/Phoenix PRT=America/Puerto_Rico
    PST=America/Los_Angeles SST=Pacific/Guadalcanal VST=Asia/Ho_Chi_Minh UT=UTC Z=UTC
    """.split()  # noqa: SIM905
)
_OFFSET = re.compile(r"(?:GMT|UTC|UT)?([-+])(\d\d?)(?::?(\d\d?))?(?::00)?")
_TAKES_ZONE = "timezone" in inspect.signature(to_arrow_type).parameters  # from Spark 4.2 on


def arrow_zone(session_zone: str) -> str:
    if offset := _OFFSET.fullmatch(session_zone):
        return f"{offset[1]}{int(offset[2]):02}:{int(offset[3] or 0):02}"
    return _SHORT_ZONES.get(session_zone, session_zone)


def as_arrow(kind: Any, zone: str) -> pa.DataType:
    """The null type stands for one that Arrow lacks."""
    try:
        converted = to_arrow_type(kind, **({"timezone": "UTC"} if _TAKES_ZONE else {}))
    except PySparkException:
        return pa.null()
    return pa.timestamp(converted.unit, zone) if getattr(converted, "tz", None) else converted


def as_spark(kind: pa.DataType) -> Any:
    """The nearest type that Spark has."""
    return from_arrow_type(_nearest(kind))


def _nearest(kind: pa.DataType) -> pa.DataType:
    kind = value_type(kind)
    if is_list(kind):
        return pa.list_(_nearest(kind.value_type))
    if pa.types.is_unsigned_integer(kind):
        return pa.decimal128(20, 0) if kind == pa.uint64() else pa.int64()
    return key_type(kind)
