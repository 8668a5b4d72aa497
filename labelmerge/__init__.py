"""Unify the labels of driving datasets."""
