from extgen.runtime.introspect.argspecs import ArgSpec
