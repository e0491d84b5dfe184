"""Helpers with nothing particular to faces: arrays, files, compiling, SIMD and threads."""
