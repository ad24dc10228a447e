from extgen.runtime.storage.reinterpret import reinterpret
