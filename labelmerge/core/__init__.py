"""The values that every layer shares: frames, files and the description of a converted dataset."""
