from extgen.runtime.tree.record_spec import restore_spec, spec_of
