"""The `pcacodec` command: one file for each command, and the plumbing that they share."""
