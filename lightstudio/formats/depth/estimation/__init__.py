"""Depth estimated from one picture by Depth Anything V2. It needs the optional `depth` extra."""

DEFAULT_MODEL = "onnx-community/depth-anything-v2-small"
GRAPH = "onnx/model.onnx"  # in a repository
