"""Scoring over HTTP. It needs neither torch, onnx, pandas nor pyarrow."""
