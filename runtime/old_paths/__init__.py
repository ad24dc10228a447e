"""The paths by which stored pickles name things that have moved. They stay for ever.

This folder is on the `__path__` of `extgen.runtime`, so `packing.py` here is imported as
`extgen.runtime.packing`. Only unpickling may import these modules.
"""
