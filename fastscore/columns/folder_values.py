"""The type of a key that is known only by its spelling, as in a folder's name."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from fastscore.columns.arrays import blanked
from fastscore.columns.matching import WRITTEN_EXPONENT

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
# As a program prints a float. 007, 1.10 and more digits than a float holds would be lost on the way.
_FLOAT = re.compile(
    rf"-?(0|[1-9]\d{{0,14}})(\.0|\.\d{{0,20}}[1-9])?|{WRITTEN_EXPONENT}|-?(?i:inf(inity)?|nan)", re.ASCII
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*")
_NULL = "NULL"  # DuckDB 1.4's word; among other words it may be one of them


def folder_values(spelt: pa.StringArray) -> pa.Array:
    """Integers or floats if all values are written as such, and otherwise text, so 007 and 7 stay apart."""
    words = set(spelt.drop_null().to_pylist()) - {_NULL}
    with_nulls = blanked(spelt, pc.equal(spelt, _NULL))
    if all(_INTEGER.fullmatch(word) and -(2**63) <= int(word) < 2**63 for word in words):
        return with_nulls.cast(pa.int64())
    if all(map(_FLOAT.fullmatch, words)) and any(word[-1].isdigit() for word in words):
        return with_nulls.cast(pa.float64())
    return with_nulls if all(map(_DATE.fullmatch, words)) else spelt
