"""Describe a network in Keras vocabulary; get one ONNX file that turns raw records into answers."""

__version__ = "0.1.0"
