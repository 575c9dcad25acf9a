"""The benchmark of model-labelled hollow and honest changes."""
