"""Keras functional models, layers and losses. They run on any Keras backend."""
