"""Small files of every kind that Taper reads, from which the fuzzers start. `tools/fuzz` makes them."""
