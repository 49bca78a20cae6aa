"""cnncalc beside its peers, timed in one run. Start it with `python -m benchmarks`."""
