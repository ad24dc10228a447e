from extgen.runtime.records.description import Field, as_dict, fields
