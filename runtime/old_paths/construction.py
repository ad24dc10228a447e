from extgen.runtime.records.construction import _Keep
