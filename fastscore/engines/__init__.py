"""Spark and Dask as sources. Neither is imported unless the caller's data is of its kind."""

from typing import Any

from fastscore.sources.source import Source, is_instance


def open_engine(data: Any) -> Source | None:
    """The source for a Spark or Dask DataFrame, and None for any other data.

    Ask this first: Spark's frames are Arrow streams too, and reading one brings every row to the driver.
    """
    if is_instance(data, "pyspark.sql", "DataFrame"):
        from fastscore.engines.spark import SparkSource

        return SparkSource(data)
    if is_instance(data, "pyspark.pandas", "DataFrame"):
        raise TypeError("for pandas on Spark, pass frame.to_spark(); .pandas_api() turns the result back")
    if is_instance(data, "dask.dataframe", "DataFrame"):
        from fastscore.engines.dask import DaskSource

        return DaskSource(data)
    return None
