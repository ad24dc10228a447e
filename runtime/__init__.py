"""What generated modules need at run time. Private, except for `support`.

Its folders are layers, which docs/architecture.md lists in order.
"""
