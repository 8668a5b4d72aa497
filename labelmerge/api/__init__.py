"""The pipeline, and the library calls built on it."""
