"""Measure models and recipes."""
