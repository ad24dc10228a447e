"""From the model to a module's text: Python decides, templates lay out, black formats.

May import `base`, `model`, `parse` and `resolve`.
"""
