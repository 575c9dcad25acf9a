"""The benchmark of real commits from public projects."""
