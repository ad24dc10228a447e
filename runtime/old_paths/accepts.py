from extgen.runtime.records.accepts import accepts
