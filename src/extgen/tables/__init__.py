"""Datasets of records on Arrow and Parquet. Using them needs pyarrow."""

from extgen import _publish
from extgen.tables.dataset import Dataset, from_arrow
from extgen.tables.writer import Writer, recover, to_arrow

__all__ = ["Dataset", "Writer", "from_arrow", "recover", "to_arrow"]
_publish(__name__, *__all__)
