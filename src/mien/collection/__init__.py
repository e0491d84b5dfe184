"""Whole collections of photos: group them by person, find one person, and audit their labels."""
