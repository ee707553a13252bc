"""Torch functions to ONNX graphs. Knows nothing of seqdsl."""
