"""Questions about live functions and classes. `extgen.introspect` is its face."""
