"""Histograms in patches around the landmarks, at several scales."""
