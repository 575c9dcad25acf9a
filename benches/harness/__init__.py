"""What both benchmarks need: options, a clean machine, and a way to call Autobots."""
