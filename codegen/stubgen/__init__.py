"""`extgen stub`: from live classes of other libraries to a stub.

May import `render` and the folders below it.
"""
