"""Made the gallery of format 2 in this folder, from the one of format 1. `tests/gallery/test_upgrade.py` reads it."""

from pathlib import Path

import mien

HERE = Path(__file__).parent

with mien.Gallery(HERE.parent / "0.1.0" / "people.gallery", read_only=True) as gallery:
    gallery.export(HERE / "people.gallery")
