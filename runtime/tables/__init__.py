"""Datasets of records on Arrow. `dataset` and `writer` load pyarrow only on first use."""
