"""Score the rows of Arrow batches, where parameters name columns."""

import functools
import itertools
import numbers
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fastscore.columns.arrays import empty_column
from fastscore.columns.hashing import hash_keys
from fastscore.columns.origin import Origin
from fastscore.columns.status import INVALID, SCORED
from fastscore.errors import unknown
from fastscore.families.domains import ANY_NUMBER, POSITIVE
from fastscore.families.forecast import Forecast, checked
from fastscore.families.formulas import Formula
from fastscore.families.parameters import Parameter, column_name, point
from fastscore.families.transforms import check_transform
from fastscore.scoring import faults
from fastscore.scoring.alignment import aligned_forecast
from fastscore.scoring.binding import bind_column
from fastscore.scoring.draws import stream
from fastscore.scoring.job import Arguments, Draws, Fault, Job
from fastscore.scoring.mixed import MixedJob, job_for
from fastscore.scoring.own_scores import Floats, OwnScore, own_scores
from fastscore.scoring.pooled import Pooled, terms_of
from fastscore.scoring.program import Unavailable
from fastscore.scoring.requests import Request, Scores, named, request, score_columns
from fastscore.scoring.scores import column_argument, vector_score
from fastscore.scoring.vectors.arguments import FAULTS, Task, Vectors, VectorScore
from fastscore.scoring.vectors.tables import check_columns, score_batch, vector_columns


class Computed(NamedTuple):
    """A batch's scores, NaN in the rows whose status is not 0. Status 1 is missing, and more is invalid."""

    values: dict[str, Floats]
    status: NDArray[np.uint8]
    unscored: int
    pit_interval: tuple[Floats, Floats] | None
    crossing: NDArray[np.bool_] | None = None  # the rows whose quantiles cross, if the family has such


@dataclass(frozen=True, init=False, eq=False)
class Plan:
    """What to compute from each batch. It is picklable, and holds no kernel."""

    forecast: Forecast
    observed: str
    definitions: dict[str, OwnScore | str]
    on_invalid: str
    key: tuple[str, ...]
    seed: int | None
    scaled_by: str | None
    transform: str | None
    has_vectors: bool  # each row's outcome is a list of components

    def __init__(
        self,
        forecast: Forecast,
        observed: str,
        scores: Scores = None,
        on_invalid: str = "raise",
        key: str | Sequence[str] | None = (),
        seed: int | None = None,
        scaled_by: str | None = None,
        transform: str | None = None,
        has_vectors: bool = False,
    ) -> None:
        checked(forecast, "forecast must be a forecast such as fs.Normal(...)")
        if column_name(observed) is None:
            raise TypeError(f"observed must name a column, not be of type {type(observed).__name__}")
        if seed is not None and not isinstance(seed, numbers.Integral):
            raise TypeError(f"seed must be an integer, not {seed!r}")
        forecast = aligned_forecast(forecast)
        asked = list(named(forecast.default_scores if scores is None else scores))
        if not asked or len(dict(asked)) < len(asked):
            raise ValueError(
                f"scores must name at least one score, and each once, not {[n for n, _ in asked]}"
            )
        if any((name == "pit") != (definition == "pit") for name, definition in asked):
            raise ValueError("the name 'pit' belongs to the PIT alone")
        score_columns(dict(asked), scaled_by)
        check_transform(transform)
        key = (key,) if isinstance(key, str) else tuple(key or ())
        self.__dict__.update(forecast=forecast, observed=column_name(observed), definitions=dict(asked))
        self.__dict__.update(on_invalid=on_invalid, key=key, seed=seed)
        self.__dict__.update(scaled_by=column_name(scaled_by), transform=transform)
        self.__dict__.update(has_vectors=has_vectors or bool(self.vector_scores))
        self._check_forecast()

    @property
    def scores(self) -> tuple[str, ...]:
        return tuple(self.definitions)

    @property
    def _request(self) -> Request:
        built_in = tuple((name, score) for name, score in self.definitions.items() if isinstance(score, str))
        return request(() if self.has_vectors else built_in, self.scaled_by is not None)

    @functools.cached_property
    def vector_scores(self) -> dict[str, VectorScore]:
        """Those of the scores that take each row as a vector."""
        found = {name: vector_score(score) for name, score in self.definitions.items()}
        return {name: score for name, score in found.items() if score is not None}

    @property
    def pooled(self) -> Mapping[str, Pooled]:
        """Those of the scores that no single row has, such as `rmse`."""
        return self._request.pooled

    @property
    def terms(self) -> tuple[str, ...]:
        """The values that `compute` gives for each row: the other scores, and what the pooled ones need."""
        return terms_of(self.scores, self.pooled)

    @property
    def values(self) -> tuple[str, ...]:
        """The columns that are scored."""
        further = score_columns(self.definitions, self.scaled_by)
        return tuple(dict.fromkeys((*self.forecast.columns(), self.observed, *further)))

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that is read."""
        key = self.key if "pit" in self.definitions and self.seed is not None else ()
        return tuple(dict.fromkeys((*self.values, *key)))

    @property
    def needs_positions(self) -> bool:
        """Whether the draws of the PIT depend on where a row lies in the whole input."""
        return self.seed is not None and not self.key and "pit" in self.definitions

    def _job(
        self, results: Iterable[Formula], batch: Any, place: str = "", extra: Arguments | None = None
    ) -> Job | MixedJob:
        results, bind = tuple(results), functools.partial(bind_column, batch, place)
        extra = extra or self._arguments(self._request)
        return job_for(self.forecast, results, extra, bind, "pit" in results, self.transform)

    def _arguments(self, asked: Request) -> Arguments:
        return {
            "y": (point(self.forecast.outcomes), self.observed),
            **{column_argument(column): (point(ANY_NUMBER), column) for column in asked.thresholds},
            **({"scaled_by": (point(POSITIVE), self.scaled_by)} if asked.uses_scale else {}),
        }

    def _check_forecast(self) -> None:
        """Refuse what is wrong whatever the data: a score that the family lacks, or an invalid constant."""

        def attempt(*scores: str) -> object:
            asked = request(tuple((score, score) for score in scores), False)
            return self._job(asked.formulas.values(), None, extra=self._arguments(asked))

        if self.has_vectors:
            self._vector_columns()
        named = self.definitions.items()
        single = {
            name: score for name, score in named if isinstance(score, str) and name not in self.vector_scores
        }
        for name, score in single.items():
            if self.has_vectors:
                request(((name, score),), False)  # or else its name is unknown
                raise ValueError(
                    f"{score} scores single numbers, but over=, energy and variogram are for vectors: "
                    "ask for them in separate calls"
                )
        try:
            if single:
                attempt(*single.values())
        except Unavailable:
            lacked = next(score for score in single.values() if not faults.offers(attempt, score))
            raise faults.lacking(self.forecast, lacked, attempt) from None
        if faults.raises_on_invalid(self.on_invalid):
            self.forecast.converted(self._check_constant)

    def _check_constant(self, parameter: Parameter, value: Any) -> Any:
        if isinstance(value, numbers.Real) and parameter.domain.excludes(float(value)):
            name = parameter.name
            message = f"{type(self.forecast).__name__}: {name} must be {parameter.domain.wording}"
            raise faults.invalid(Fault(message, {name: value}), "every row")
        return value

    def check(self, schema: pa.Schema, place: str = "") -> None:
        """Refuse a schema that lacks a column, or has one of the wrong type."""
        uses = Counter(schema.names)
        for name in self.columns:
            if not uses[name]:
                raise unknown("column", name, schema.names, place)
            if uses[name] > 1:
                raise ValueError(f"{place or 'the table'} has more than one column named {name!r}")
        if self.has_vectors:
            check_columns(self._vector_columns(), schema, place)
        else:
            empty = {name: pa.nulls(0, schema.field(name).type) for name in self.columns}
            bind = functools.partial(bind_column, pa.record_batch(empty), place)
            arguments = (one.arguments().items() for one in self.forecast.nested())
            for name, (parameter, value) in itertools.chain(
                *arguments, self._arguments(self._request).items()
            ):
                if parameter:
                    bind(name, parameter, value)

    def _vector_columns(self, weights: str | None = None) -> Vectors:
        return vector_columns(self.forecast, self.observed, weights, self.scaled_by)

    def _run_vectors(
        self, batch: Any, origin: Origin, weights: str | None
    ) -> tuple[list[Floats], NDArray[np.uint8], int]:
        task = Task(self.vector_scores, self.forecast.skip_missing, self.transform)
        values, status = score_batch(self._vector_columns(weights), batch, task)
        unscored = int(np.count_nonzero(status))
        if unscored and self.on_invalid == "raise" and (row := faults.first_invalid(status)) is not None:
            raise faults.invalid(Fault(FAULTS[status[row] - INVALID], {}), self.place(batch, origin, row))
        return list(values.values()), status, unscored

    def _draws(self, batch: Any, origin: Origin) -> Draws:
        if self.seed is None:
            return Draws(np.zeros(1, np.int64), stream(None))
        if self.key:
            return Draws(hash_keys([batch[name] for name in self.key]), stream(self.seed))
        if origin.cells is not None:
            return Draws(origin.cells.numbers(origin.offsets(len(batch))), stream(self.seed))
        if origin.position is None:
            raise ValueError(
                "a seed needs key= here: without one, each partition would repeat the others' draws"
            )
        offsets = np.zeros(1, np.int64) if origin.kept is None else origin.kept.astype(np.int64)
        return Draws(origin.position + offsets, stream(self.seed))

    def place(self, batch: Any, origin: Origin, row: int) -> str:
        if origin.cells is not None:
            return origin.cells.described(row if origin.kept is None else origin.kept[row])
        if origin.row is None:
            key = ", ".join(f"{name}={batch[name][row]}" for name in self.key if name in batch.schema.names)
            return f"the forecast with {key}" if key else "one of the forecasts"
        number = origin.row + (row if origin.kept is None else origin.kept[row])
        return f"row {number}" + (f" of {origin.file}" if origin.file else "")

    def run(
        self, results: Sequence[Formula], batch: Any, origin: Origin, extra: Arguments | None = None
    ) -> tuple[list[Floats], NDArray[np.uint8], int]:
        """Any formulas, the rows' status and the number unscored. `extra` arguments replace the outcome."""
        job = self._job(results, batch, origin.file or "", extra)
        rows = batch.num_rows
        outputs = [empty_column(rows) for _ in results]
        if isinstance(job, Job) and job.program.has_point_pit:
            outputs[results.index("pit_upper")] = outputs[results.index("pit_lower")]
        status = np.zeros(rows, np.uint8)
        draws = self._draws(batch, origin) if "pit" in results else None
        unscored = job.run((rows,), 0, outputs, status, draws) if rows else 0
        if unscored and self.on_invalid == "raise" and (row := faults.first_invalid(status)) is not None:
            place = self.place(batch, origin, row)
            fault = job.fault((rows,), row, status[row])
            raise faults.invalid(fault, place, self._columns_by_argument(fault.forecast or self.forecast))
        return outputs, status, unscored

    def compute(
        self,
        batch: Any,
        origin: Origin = Origin(),  # noqa: B008
        draw: bool = True,
        weights: str | None = None,
    ) -> Computed:
        """All `terms` of a batch, in one pass. Without `draw` the PIT is left as an interval.

        Only the energy score reads the column `weights`, where those vary along a vector.
        """
        wanted = {name: formula for name, formula in self._request.formulas.items() if draw or name != "pit"}
        interval = ["pit_lower", "pit_upper"] * ("pit" in self.definitions)
        crossing = ["crossing"] * self.forecast.may_cross
        results = [*wanted.values(), *crossing, *interval] or ["y"]  # for users' scores, still check the rows
        outputs, status, unscored = (
            self._run_vectors(batch, origin, weights)
            if self.has_vectors
            else self.run(results, batch, origin)
        )
        values = dict(zip(self.vector_scores or wanted, outputs, strict=False))
        if own := {name: score for name, score in self.definitions.items() if callable(score)}:
            values |= own_scores(own, self.forecast, self.observed, self.transform, batch, status)
            unscored = int(np.count_nonzero(status))
            for output in (*outputs, *values.values()):
                output[status != SCORED] = np.nan
        ordered = {name: values[name] for name in self.terms if name in values}
        pits = (outputs[-2], outputs[-1]) if interval else None
        return Computed(ordered, status, unscored, pits, outputs[len(wanted)] == 1 if crossing else None)

    def _columns_by_argument(self, forecast: Forecast) -> dict[str, list[str]]:
        columns = {"y": [self.observed], "scaled_by": [str(self.scaled_by)]}

        def note(parameter: Parameter, value: Any) -> Any:
            columns.setdefault(parameter.name, []).extend(parameter.columns(value))
            return value

        forecast.converted(note)
        return columns
