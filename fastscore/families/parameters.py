"""How a family declares its parameters, and how a value names a column."""

import functools
import inspect
from collections.abc import KeysView
from dataclasses import dataclass
from typing import Any, TypeAlias

from fastscore.families.domains import Domain

# A number, an array of any library, a column's name or, for a list in each row, a list of columns' names.
Values: TypeAlias = Any
REQUIRED = inspect.Parameter.empty


@dataclass(frozen=True)
class Column:
    """A column's name, where a plain string would be read as a setting: `bandwidth=col("robust")`."""

    name: str

    def __repr__(self) -> str:
        return f"col({self.name!r})"


def col(name: str) -> Column:
    """Name a column, even if the word is also the value of a setting.

    Args:
        name: the column's name.

    Examples:
        >>> import fastscore as fs
        >>> fs.KDE(sample="members", bandwidth=fs.col("robust")).columns()
        ('members', 'robust')
    """
    return Column(name)


def column_name(value: Any) -> str | None:
    return value if isinstance(value, str) else value.name if isinstance(value, Column) else None


@dataclass(frozen=True, eq=False)
class Parameter:
    """A value that may differ from row to row."""

    domain: Domain
    default: Any = REQUIRED
    vector: bool = False  # a list in each row, which formulas get as `Items`
    padding: float = 0.0  # fills the lists that are shorter than their neighbours
    skips_missing: bool = False  # NaN items reach the formulas; only a row of nothing else is missing
    hoisted: bool = False  # when all rows share it, compile a kernel that works out its terms once
    stretches: bool = True  # a list of one item is repeated to the length of the family's other lists
    sorted_for: str | None = None  # a formula that sorts this list, which reading it can do faster
    paired_for: str | None = None  # a formula that may visit every pair of this list's items
    words: tuple[str, ...] = ()  # strings that choose a setting, and name no column
    named_by: str | None = None  # the parameter that names this list's items, as its own labels may too
    name: str = ""

    def __set_name__(self, owner: type, name: str) -> None:
        self.__dict__["name"] = name

    @property
    def labels(self) -> bool:
        """Whether the words in a list are values, not columns."""
        return self.domain.labels

    def holds_values(self, value: Any) -> bool:
        if value is None:
            return self.default is not None
        return not (self.words and isinstance(value, str) and value in self.words)

    def kept(self, value: Any) -> Any:
        """A list of items or of names as a copy, since a family may prepare tables from it."""
        if isinstance(value, list | KeysView):
            return list(value)
        if getattr(value, "ndim", None) == 1 and hasattr(value, "tolist"):
            return value.tolist() if isinstance(next(iter(value), None), str) else value.copy()
        return value

    def columns(self, value: Any) -> list[str]:
        """The columns that `value` names."""
        if isinstance(value, list | tuple) and self.vector:
            if not self.labels and set(map(type, value)) == {str}:  # there may be thousands
                return list(value)
            parts = [part for part in value if isinstance(part, Column) or not self.labels]
        else:
            parts = [value]
        return [name for name in map(column_name, parts) if name is not None]


@dataclass(frozen=True, eq=False)
class Setting:
    """A choice that holds for all rows."""

    default: Any = REQUIRED


def parameter(domain: Domain, *, default: Any = REQUIRED, **traits: Any) -> Any:
    """Declare a value of a family that may differ from row to row.

    Args:
        domain: the values that it may take. A row with another is invalid.
        default: its value if it is left out. Without one it is required.
        traits: such as `vector=True` for a list in each row, which formulas get as `Items`.
    """
    return Parameter(domain, default, **traits)


@functools.cache
def point(domain: Domain) -> Parameter:
    """The declaration of an argument that is no parameter of the forecast, such as the outcome."""
    return Parameter(domain)


def setting(*, default: Any = REQUIRED) -> Any:
    """Declare a choice of a family that holds for all rows. Without a `default` it is required."""
    return Setting(default)
