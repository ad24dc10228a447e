"""From the bytes of a file to its syntax, reading each file once.

libcst gives a stub's `outline`. `ast` guards it against oversized input, and gives the
meaning of a piece of it, and the names that any module defines.

May import `base`.
"""
