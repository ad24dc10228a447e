from extgen.runtime.convert.leaf_conversion import to_framework
