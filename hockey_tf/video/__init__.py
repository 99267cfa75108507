"""Timed frames in, videos out. No TensorFlow."""
