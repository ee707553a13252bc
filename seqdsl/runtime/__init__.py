"""Scoring an exported file. Needs numpy and onnxruntime only."""
