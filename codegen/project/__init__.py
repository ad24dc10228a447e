"""Which stubs there are, and the settings that each is built with.

May import `render` and the folders below it.
"""
