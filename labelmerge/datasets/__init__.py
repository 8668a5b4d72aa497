"""Opens whatever a user names as a dataset, and takes its frames to a target."""
