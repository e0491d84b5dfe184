"""Which pairs are scored, and what may be learned before: listed pairs in folds, or whole grids of pairs."""
