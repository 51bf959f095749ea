"""The base class of forecasts, and the registry of families."""

import inspect
import reprlib
from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, ClassVar, Literal, NamedTuple, NoReturn, Self, Unpack, dataclass_transform

from fastscore.errors import FormulaError, unknown
from fastscore.families.domains import ANY_NUMBER, Domain
from fastscore.families.formulas import Formula, Formulas, term
from fastscore.families.options import Options, takes_options
from fastscore.families.parameters import REQUIRED, Column, Parameter, Setting, Values, parameter, setting

FAMILIES: dict[str, type["Forecast"]] = {}


class Model(NamedTuple):
    """What scoring needs of a forecast: its formulas, and the value of each name that they may ask for.

    An argument without a `Parameter` is prepared by the family, and is passed as it is: a number, an array
    or a named tuple of such. A function stands for its result, and is called only if a formula needs that.
    """

    formulas: Formulas
    arguments: dict[str, tuple[Parameter | None, Any]]


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(parameter, setting))
class Forecast:
    """An immutable description of a forecast. Each parameter is a number, an array or a column's name.

    This is the base of every family. Parameters are given by keyword, and broadcast as in NumPy.

    Examples:
        >>> import fastscore as fs
        >>> forecast = fs.Normal(loc=[0, 10], scale=1)
        >>> forecast.replace(scale=2).quantile(0.975).round(2)
        array([ 3.92, 13.92])
    """

    formulas: ClassVar[Formulas]
    outcomes: ClassVar[Domain] = ANY_NUMBER
    discrete: ClassVar[bool] = False  # the log score is of a mass, not of a density
    may_cross: ClassVar[bool] = False  # its quantiles are given, and could fall as their level rises
    default_scores: ClassVar[tuple[str, ...]] = ("crps", "log_score", "pit")
    advice: ClassVar[Mapping[str, str]] = {}  # for a score that the family lacks: what to do instead
    one_of: ClassVar[tuple[str, ...]] = ()  # alternative parameters, of which exactly one is given

    parameters: ClassVar[dict[str, Parameter]] = {}
    settings: ClassVar[dict[str, Setting]] = {}
    _lists: ClassVar[list[Parameter]] = []
    _defaults: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        fields = {name: field for name, field in vars(cls).items() if isinstance(field, Parameter | Setting)}
        if not fields:
            return
        for name in fields:
            delattr(cls, name)
        fields = {**cls.parameters, **cls.settings, **fields}
        cls.parameters = {name: field for name, field in fields.items() if isinstance(field, Parameter)}
        cls.settings = {name: field for name, field in fields.items() if isinstance(field, Setting)}
        cls._lists = [field for field in cls.parameters.values() if field.vector]
        cls._defaults = {name: field.default for name, field in fields.items()}
        keyword = inspect.Parameter.KEYWORD_ONLY
        cls.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [inspect.Parameter(name, keyword, default=default) for name, default in cls._defaults.items()]
        )
        taken = FAMILIES.get(cls.__name__)
        if not (taken and taken.is_built_in()):  # a notebook may define its own again
            FAMILIES[cls.__name__] = cls

    @classmethod
    def is_built_in(cls) -> bool:
        return cls.__module__.startswith("fastscore.families.")

    def __init__(self, *positional: NoReturn, **keywords: Any) -> None:
        family = type(self).__name__
        if positional:
            raise TypeError(f"{family} takes its parameters by keyword: {', '.join(self._defaults)}")
        given = self._defaults | keywords
        for name, value in given.items():
            if name not in self._defaults:
                raise TypeError(str(unknown("parameter", name, self._defaults, family)))
            if value is REQUIRED:
                raise TypeError(f"{family} needs {name}=")
        for field in self._lists:
            given[field.name] = field.kept(given[field.name])
        if self.one_of and sum(given[name] is not None for name in self.one_of) != 1:
            raise TypeError(f"{family} needs exactly one of {' and '.join(f'{n}=' for n in self.one_of)}")
        # Not kept as attributes of their own: a parameter called `mean` would hide the method.
        self.__dict__["_given"] = given
        self.check()

    def check(self) -> None:
        """Refuse settings that make no sense. Parameters' values are checked row by row, when scored."""

    @property
    def given(self) -> Mapping[str, Any]:
        """Every parameter and setting, by name."""
        return MappingProxyType(self._given)

    def __getattr__(self, name: str) -> Any:
        if name in self._defaults:
            return self._given[name]
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"a forecast is immutable; use replace({name}=...)")

    def __getstate__(self) -> dict[str, Any]:
        return {"_given": self._given}  # without what a family has prepared from it

    def __repr__(self) -> str:
        shown = (
            f"{name}={_describe(value)}"
            for name, value in self._given.items()
            if value is not self._defaults[name]
        )
        return f"{type(self).__name__}({', '.join(shown)})"

    def replace(self, **changes: Any) -> Self:
        """A copy with some parameters or settings changed."""
        return type(self)(**self._given | changes)

    def arguments(self) -> dict[str, tuple[Parameter | None, Any]]:
        """The parameters that hold values, as opposed to being left out or naming a setting."""
        return {
            name: (field, self._given[name])
            for name, field in self.parameters.items()
            if field.holds_values(self._given[name])
        }

    def model(self) -> Model:
        if type(formulas := getattr(self, "formulas", None)) is not Formulas:
            raise FormulaError(
                f"{type(self).__name__} has no formulas: give the class formulas = Formulas(cdf, crps, ...), "
                "with Formulas from fastscore.formulas"
            )
        return Model(formulas, self.arguments())

    def transformed_model(self, transform: str) -> Model:
        """The model of the forecast and its outcome on the scale of one of `transforms.TRANSFORMS`."""
        raise ValueError(
            f"transform= needs an Ensemble or Quantiles forecast, not {type(self).__name__}: "
            "only their values can be moved to another scale"
        )

    def converted(self, convert: Callable[[Parameter, Any], Any]) -> Self:
        """A copy with each parameter's value passed through `convert`, in nested forecasts too."""
        changes = {
            name: convert(self.parameters[name], value) for name, (_, value) in self.arguments().items()
        }
        for name in self.settings:
            value = self._given[name]
            if isinstance(value, Forecast):
                changes[name] = value.converted(convert)
            elif isinstance(value, Mapping):
                changes[name] = {label: forecast.converted(convert) for label, forecast in value.items()}
        return self.replace(**changes)

    def nested(self) -> Iterator["Forecast"]:
        """The forecast, and then those within it."""
        yield self
        for value in map(self._given.get, self.settings):
            for part in value.values() if isinstance(value, Mapping) else [value]:
                if isinstance(part, Forecast):
                    yield from part.nested()

    def columns(self) -> tuple[str, ...]:
        """The names of the columns that the forecast reads."""
        names: list[str] = []

        def note(field: Parameter, value: Any) -> Any:
            names.extend(field.columns(value))
            return value

        self.converted(note)
        return tuple(dict.fromkeys(names))

    @takes_options
    def cdf(self, x: Values, **options: Unpack[Options]) -> Any:
        """P(X <= x)."""
        return _apply("cdf", x, self, options)

    @takes_options
    def logpdf(self, x: Values, **options: Unpack[Options]) -> Any:
        """The log of the density at x, or of the mass where x is an atom."""
        return _apply("logpdf", x, self, options)

    @takes_options
    def pdf(self, x: Values, **options: Unpack[Options]) -> Any:
        """The density at x, or the mass where x is an atom."""
        return _apply("pdf", x, self, options)

    @takes_options
    def quantile(self, level: Values, **options: Unpack[Options]) -> Any:
        """The least x with P(X <= x) >= level."""
        return _apply("quantile", level, self, options)

    @takes_options
    def mean(self, **options: Unpack[Options]) -> Any:
        """The expected value: inf where it is infinite, NaN where there is none."""
        return _apply("mean", 0.0, self, options)

    @takes_options
    def variance(self, **options: Unpack[Options]) -> Any:
        """E(X - mean)^2: inf where it or the mean is infinite, NaN where there is no mean.

        Examples:
            >>> import fastscore as fs
            >>> fs.StudentT(df=[2, 4], loc=0, scale=1).variance()
            array([inf,  2.])
        """
        return _apply("variance", 0.0, self, options)

    @takes_options
    def expected_shortfall(
        self, level: Values, *, tail: Literal["lower", "upper"] = "lower", **options: Unpack[Options]
    ) -> Any:
        """The mean of the quantile function over one tail (Acerbi and Tasche 2002). It may be infinite.

        Args:
            level: Where the tail ends, such as 0.025 for the lower tail or 0.975 for the upper.
            tail: "lower" for the levels from 0 to `level`, or "upper" for those from `level` to 1.

        Examples:
            >>> import fastscore as fs
            >>> fs.Normal(loc=0, scale=[1, 2]).expected_shortfall(0.025).round(3)
            array([-2.338, -4.676])
        """
        sides = {"lower": -1.0, "upper": 1.0}
        if tail not in sides:
            raise unknown("tail", str(tail), sides)
        return _apply(term("expected_shortfall", tail_side=sides[tail]), level, self, options)


def checked(forecast: Any, problem: str = "expected a forecast such as fs.Normal(...)") -> Forecast:
    if isinstance(forecast, Forecast):
        return forecast
    if any(base.__module__.startswith("scipy.stats") for base in type(forecast).__mro__):
        raise TypeError("this is a SciPy distribution: make it a forecast with fs.from_scipy(distribution)")
    if isinstance(forecast, type) and issubclass(forecast, Forecast):
        raise TypeError(f"{forecast.__name__} is a family: call it with its parameters to make a forecast")
    raise TypeError(f"{problem}, not a {type(forecast).__name__}")


def _apply(formula: Formula, point: Values, forecast: Forecast, options: Options) -> Any:
    # The one upward call between layers: these methods are the scoring layer's.
    from fastscore.scoring.arrays import apply_method

    return apply_method(formula, point, forecast, **options)


def _describe(value: Any) -> str:
    if getattr(value, "shape", ()):
        return f"<array of shape {value.shape}>"
    return repr(value) if isinstance(value, str | Column | Forecast | Mapping) else _SHORT.repr(value)


_SHORT = reprlib.Repr()
_SHORT.maxlist = _SHORT.maxtuple = 60
_SHORT.maxstring = _SHORT.maxother = 200
