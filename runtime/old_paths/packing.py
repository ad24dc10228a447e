from extgen.runtime.convert.packing import is_packed, pack, restore_packed, unpack
