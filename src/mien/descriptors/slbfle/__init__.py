"""Simultaneous local binary feature learning and encoding (Lu, Liong and Zhou 2015)."""
