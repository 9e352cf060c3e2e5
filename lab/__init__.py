"""What the demo, the tests and the benchmarks run on: container fleets above all."""
