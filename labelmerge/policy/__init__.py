"""Taxonomies, their rules, and projection between them. Knows no pixels."""
