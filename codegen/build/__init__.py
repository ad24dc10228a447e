"""Bringing modules up to date: the plan, the cache, the workers and the writer.

May import `project` and the folders below it.
"""
