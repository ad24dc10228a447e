"""`extgen stub`: from live classes of other libraries to a stub."""
