"""The keywords that every array function and forecast method takes."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Literal, TypedDict, TypeVar, cast

from fastscore.errors import unknown

Function = TypeVar("Function", bound=Callable[..., Any])


class Options(TypedDict, total=False):
    threads: int | None  # by default, one for each core
    on_invalid: Literal["raise", "null"]
    member_dim: str | None  # for xarray: the dimension that runs within a forecast


def takes_options(function: Function) -> Function:
    """Refuse an unknown keyword here, where the error can name the function that the user called."""
    own = inspect.signature(function).parameters
    known = [*(name for name in own if name not in ("self", "options")), *Options.__annotations__]
    allowed = frozenset(known)

    @functools.wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        if keywords and not allowed.issuperset(keywords):
            stranger = min(keywords.keys() - allowed)
            hint = str(unknown("keyword", stranger, known)).partition(";")[2]
            raise TypeError(f"{function.__name__}() got an unexpected keyword argument {stranger!r};{hint}")
        return function(*arguments, **keywords)

    return cast(Function, checked)
