"""Enrol people and identify them."""
