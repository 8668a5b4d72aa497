"""Steps from one frame to the next."""
