"""One honest task, and one broken build, on each of a folder of real projects."""
