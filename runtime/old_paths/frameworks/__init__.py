"""As the folder above, for `extgen.runtime.frameworks`."""
