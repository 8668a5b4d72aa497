"""Counts that add up across frames, and the scores made from them."""
