"""Finds each frame's prediction, reads it, and decides what its ids mean: the same for every job that takes one."""
