"""Whether two variables are in the same unit, however it is spelt. Nothing is ever converted."""

import re
from collections import Counter

import xarray as xr

_SPELLINGS = {
    "K": "kelvin kelvins degk degreek degreesk",
    "degC": "c °c celsius degc degreec degreesc degreecelsius degreescelsius",
    "degF": "°f fahrenheit degf degreef degreesf degreesfahrenheit",
    "m": "meter meters metre metres gpm",
    "mm": "millimeter millimeters millimetre millimetres",
    "s": "sec second seconds",
    "h": "hr hour hours",
    "d": "day days",
    "Pa": "pa pascal pascals",
    "hPa": "hpa mb mbar millibar millibars",
    "%": "percent",
    "1": "dimensionless fraction (0-1)",
}
_SYMBOLS = {word: symbol for symbol, words in _SPELLINGS.items() for word in words.split()}
_FACTOR = re.compile(r"(/?)\s*([^\s\d/.*^+-]+|\d[\d.]*(?:e[-+]?\d+)?)(?:\*\*|\^)?([-+]?\d+)?")


def check_units(name: str, variable: xr.Variable, observed: str, outcome: xr.Variable) -> None:
    ours, theirs = (str(one.attrs.get("units", "")).strip() for one in (variable, outcome))
    if {ours, theirs}.isdisjoint(("", "unknown")) and _powers(ours) != _powers(theirs):
        raise ValueError(
            f"the units differ: {name} is in {ours!r}, but {observed} in {theirs!r}. Convert one of them, or "
            "give both the same attribute 'units' if they are the same"
        )


def _powers(unit: str) -> dict[str, int]:
    powers: Counter[str] = Counter()
    whole = _SYMBOLS.get(re.sub(r"[\s_]", "", unit).lower(), unit)
    for divides, word, power in _FACTOR.findall(whole):
        powers[_SYMBOLS.get(word.lower(), word)] += int(power or 1) * (-1 if divides else 1)
    return {symbol: power for symbol, power in powers.items() if power and symbol != "1"}
