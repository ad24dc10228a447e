from extgen.runtime.tree.registry import lookup, name_of, register_composite
