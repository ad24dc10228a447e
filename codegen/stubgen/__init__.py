"""`extgen stub`: rewrites a module whose classes other libraries made as a stub.

`in_place` and `drafting` choose the classes, from a `survey` of the project, and
`rewriting` edits their text. May import `render` and the folders below it.
"""
