"""From the bytes of a file to its syntax, reading each file once.

May import `base`.
"""
