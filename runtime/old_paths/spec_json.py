from extgen.runtime.storage.spec_json import spec_from_json, spec_to_json
