"""The public Python API: one module a command."""
