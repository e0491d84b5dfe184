"""Finding a face amplifies rounding, so it must round in the same way on every processor."""

import os
import pickle
import subprocess
import sys

import numpy as np
from portraits import HOPPER

import mien
from mien.images import load_image

FIND = """
import pickle, sys, mien
model = mien.load()
pickle.dump([model.detect(photo)[0].landmarks for photo in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
"""


def test_a_processor_without_wide_or_fused_instructions_finds_the_same_landmarks():
    grey = load_image(HOPPER).grey
    photos = [grey[shift::2, shift::2] for shift in range(0, 48, 3)]
    old = os.environ | {"NUMBA_CPU_NAME": "generic", "OPENBLAS_CORETYPE": "Nehalem"}
    child = subprocess.run(
        [sys.executable, "-c", FIND], input=pickle.dumps(photos), env=old, stdout=subprocess.PIPE, check=True
    )
    model = mien.load()
    np.testing.assert_array_equal(pickle.loads(child.stdout), [model.detect(photo)[0].landmarks for photo in photos])
