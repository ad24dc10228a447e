from extgen.runtime.storage.stored import StoredEnum
