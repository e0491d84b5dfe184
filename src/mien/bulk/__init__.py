"""Embed, compare and enrol many photos, on all cores or on a cluster."""
