from extgen.runtime.convert.tracing import is_traced
