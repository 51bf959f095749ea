"""Spark's daemon with the imports done. Tests fail tasks on purpose, and each failure costs a worker."""

import gc
import runpy

import pandas  # noqa: F401

import fastscore as fs

if __name__ == "__main__":
    fs.evaluate, fs.Scorer  # noqa: B018
    fs.crps(0.0, fs.Normal(loc=0.0, scale=1.0))
    gc.freeze()
    runpy.run_module("pyspark.daemon", run_name="__main__", alter_sys=True)
