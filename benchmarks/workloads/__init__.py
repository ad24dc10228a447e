"""The records that are timed: their stubs, the generated classes, and values."""
