"""Recipes, training, calibration and the model file."""
