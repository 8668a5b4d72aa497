"""Decides which split each frame is in. Readers call `resolver`."""
