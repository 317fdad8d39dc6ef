"""Small random graphs, compared with eager PyTorch on every target. `python -m random_graphs --help` runs many."""
