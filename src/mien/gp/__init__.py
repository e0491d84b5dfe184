"""Gaussian-process classification."""
