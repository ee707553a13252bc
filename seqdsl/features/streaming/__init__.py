"""A table that is too large for memory: a sample, then one pass that counts it and spills it."""
