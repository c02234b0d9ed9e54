"""The inference server: TF Serving's REST API and file uploads, on ONNX Runtime."""
