"""A small forecast hub: the same forecasts as a wide table, as long tables, and with outcomes apart."""

import datetime
import itertools

import numpy as np
import pyarrow as pa

import fastscore as fs

KEY = ["model", "site", "date", "horizon"]
LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]
QUANTILES = fs.Quantiles(values="value", levels="level")
SAMPLES = fs.Ensemble(members="value", member_id="draw")


def wide():
    """48 forecasts, sorted by key. `y` depends on the site and the date alone."""
    days = [datetime.date(2024, 1, day) for day in (1, 8, 15)]
    keys = list(itertools.product(["alpha", "beta"], ["01", "1", "DE", "NA"], days, [1, 2]))
    table = pa.table(dict(zip(KEY, zip(*keys, strict=True), strict=True)))
    random = np.random.default_rng(0)
    outcomes = np.tile(np.repeat(random.normal(size=12), 2), 2)
    values = np.sort(random.normal(size=(len(keys), len(LEVELS))))
    return table.append_column("y", [outcomes]).append_column("value", [values.tolist()])


def long(seed=1):
    """The rows in random order."""
    table = wide()
    rows = table.drop_columns("value").take(np.repeat(np.arange(len(table)), len(LEVELS)))
    rows = rows.append_column("value", table["value"].combine_chunks().flatten())
    rows = rows.append_column("level", [LEVELS * len(table)])
    rows = rows.append_column("draw", [list(range(len(LEVELS))) * len(table)])
    return rows.take(np.random.default_rng(seed).permutation(len(rows)))


def truth():
    return wide().group_by(["site", "date", "y"], use_threads=False).aggregate([])


def expected(score):
    """Each forecast's score, from the definition."""
    table = wide()
    values, y = np.array(table["value"].to_pylist()), table["y"].to_numpy()[:, None]
    if score == "wis":
        return 2 * (((y < values) - np.array(LEVELS)) * (values - y)).mean(axis=1)
    spread = np.abs(values[:, :, None] - values[:, None, :]).mean(axis=(1, 2))
    return np.abs(values - y).mean(axis=1) - spread / 2


def with_column(table, name, values):
    return table.set_column(
        table.schema.get_field_index(name), name, [values] if type(values) is list else values
    )


def with_cell(table, name, row, value):
    values = table[name].to_pylist()
    values[row] = value
    return with_column(table, name, values)
