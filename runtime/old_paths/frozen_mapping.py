from extgen.runtime.base.frozen_mapping import FrozenMapping, Keys
