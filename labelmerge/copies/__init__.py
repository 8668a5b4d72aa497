"""Finds the photographs that are copies of one another. Knows files, and no labels or splits."""
