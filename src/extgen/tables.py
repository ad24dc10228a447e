"""Datasets of records on Arrow and Parquet. Using them needs pyarrow."""

from extgen.runtime.tables.dataset import Dataset, from_arrow
from extgen.runtime.tables.writer import Writer, to_arrow

__all__ = ["Dataset", "Writer", "from_arrow", "to_arrow"]
