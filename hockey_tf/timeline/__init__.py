"""Events in seconds: file formats, scores to events, and metrics. No TensorFlow."""
