"""The ways in: the command line, watching, the notebook magic and the hatch hook.

May import every other folder. Nothing imports it.
"""
