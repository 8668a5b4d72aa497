"""Whole-dataset work: workers, progress and resuming."""
