"""Learn how to compare descriptors."""
