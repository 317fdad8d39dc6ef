"""Taper beside its peers, on ten real models. `benchmarks/run` starts it."""
