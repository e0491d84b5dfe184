"""Inference: templates, the decision, recipes, the model file and the bundled weights."""
