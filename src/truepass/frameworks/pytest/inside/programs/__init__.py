"""The end of the witness search that runs in the project's interpreter. See `witnesses/`."""
