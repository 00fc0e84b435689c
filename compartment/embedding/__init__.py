"""Text to vectors, with ONNX models on the CPU."""
