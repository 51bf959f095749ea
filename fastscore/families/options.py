"""The keywords that every array function and forecast method takes."""

from typing import Literal, TypedDict


class Options(TypedDict, total=False):
    threads: int | None  # by default, one for each core
    on_invalid: Literal["raise", "null"]
    member_dim: str | None  # for xarray: the dimension that runs within a forecast
