"""Recipes: which frames of which sources make a mix."""
