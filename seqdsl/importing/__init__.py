"""Reads a saved Keras 3 model, without Keras."""
