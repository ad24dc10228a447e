"""From parsed stubs to the model: names, types, classes and imports across files.

May import `base`, `model` and `parse`.
"""
