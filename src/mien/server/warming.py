"""Pay for compiling, importing and loading before the first request."""

import numpy as np

from mien._internal.parallel import cores, threaded
from mien.gallery.gallery import Gallery
from mien.model.model import Model


def warm(source: Model | Gallery, jobs: int | None) -> None:
    model = source.model if isinstance(source, Gallery) else source
    noise = np.random.default_rng(0).integers(0, 256, (160, 160), np.uint8)
    template = model.embed(noise, eyes=[(60, 70), (100, 70)])
    model.compare(template, model.pool([template, template]))
    # Noise has no face, so it goes through every search. Each thread needs detectors of its own.
    list(threaded(model.detect, [noise] * cores(jobs), jobs))
    if isinstance(source, Gallery):
        source.identify(template)
