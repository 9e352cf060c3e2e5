"""Container fleets for the demo, the tests and the benchmarks."""
