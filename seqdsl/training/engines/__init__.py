"""Ways to run the step many times. All give the eager engine's weights, but for rounding."""
