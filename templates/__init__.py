"""Jinja templates, one per generated concern. Private.

`c` is a class's view and `f` a field's. `codegen/render/templating.py` has two rules that
keep them close to their output.
"""
