"""Draw the filters that SLBFLE learns: `python benchmarks/slbfle_filters.py FOLDER OUT.png`.

FOLDER holds aligned grey faces of one size as `person/*.pgm`, as the ORL collection does.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from mien.descriptors.slbfle.estimator import SLBFLE


def main(folder, output):
    images = np.array([Image.open(path) for path in sorted(Path(folder).glob("*/*.pgm"))])
    figure = Figure(figsize=(11, 2.3), layout="constrained")
    for radius, row in zip((2, 3, 4), figure.subplots(3, 15), strict=True):
        row[0].set_ylabel(f"R = {radius}")
        for weights, axes in zip(SLBFLE(radius).fit(images).filters_, row, strict=True):
            limit = np.abs(weights).max()
            axes.imshow(weights, cmap="RdBu_r", vmin=-limit, vmax=limit)
            axes.set(xticks=[], yticks=[])
    figure.savefig(output, dpi=90)


if __name__ == "__main__":
    main(*sys.argv[1:])
