"""Data for reports, and a way to read one."""

import html
import re

import numpy as np
import pyarrow as pa

import fastscore as fs

TIMED = {"time": "day", "horizon": 1}
MODELS = {"ideal": fs.Normal(loc="mu", scale="sd"), "narrow": fs.Normal(loc="mu", scale="half")}


def panel(days=200, sites=("a",)):
    random = np.random.default_rng(3)
    day, site = np.divmod(np.arange(days * len(sites)), len(sites))
    mu, ones = random.normal(size=len(day)), np.ones(len(day))
    columns = {"day": day, "site": np.array(sites)[site], "mu": mu, "sd": ones, "half": 0.4 * ones}
    return pa.table(columns | {"y": mu + random.normal(size=len(day))})


def changed(table, name, values):
    return table.set_column(table.column_names.index(name), name, pa.array(values))


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.partition("<body>")[2])).split())
