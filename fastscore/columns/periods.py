"""pandas Periods, which Parquet holds as numbers, such as 648 for January 2024."""

import json
import re

import pyarrow as pa

_EXTENSION = "pandas.period"
_PERIOD = re.compile(r"\d{4}(Q\d|-\d\d(-\d\d(/.+)?)?)")
_LIFETIME = 100  # years


def period_frequency(field: pa.Field) -> str | None:
    """None for a column of anything else. Arrow knows the type only once pandas has registered it."""
    if getattr(field.type, "extension_name", None) == _EXTENSION:
        return field.type.freq
    notes = field.metadata or {}
    is_period = notes.get(b"ARROW:extension:name") == _EXTENSION.encode()
    return json.loads(notes[b"ARROW:extension:metadata"])["freq"] if is_period else None


def period_names(frequency: str, ordinals: pa.Array) -> pa.StringArray:
    import pandas as pd

    encoded = ordinals.dictionary_encode()
    periods = pd.PeriodIndex.from_ordinals(encoded.dictionary.to_numpy(), freq=frequency)
    return pa.array(map(str, periods), pa.string()).take(encoded.indices)


def as_periods_like(names: pa.StringArray, ordinals: pa.Array) -> pa.StringArray | None:
    """The numbers in a saved summary as names, if `names` are periods and the numbers lie near theirs."""
    name, ordinal = (next(iter(side.drop_null().to_pylist()), None) for side in (names, ordinals))
    if name is None or ordinal is None or not _PERIOD.fullmatch(name):
        return None
    import pandas as pd

    last_day = name.partition("/")[2]  # a week is named by its first and last day
    period = pd.Period(last_day, f"W-{pd.Timestamp(last_day):%a}".upper()) if last_day else pd.Period(name)
    span = pd.Period(f"{period.year + _LIFETIME}-01-01", period.freq).ordinal - period.ordinal
    return period_names(period.freqstr, ordinals) if abs(ordinal - period.ordinal) < span / 2 else None
