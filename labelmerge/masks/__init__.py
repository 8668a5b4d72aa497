"""Masks as runs. Knows no classes."""
