"""The experiments of the two papers, as `mien evaluate papers` runs them."""
