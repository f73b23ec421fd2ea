"""Export to ONNX, from raw columns to the answer."""
