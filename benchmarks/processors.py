"""How far scores move when a template is made on another processor: `python benchmarks/processors.py LFW`.

A child process stands in for an old x86 processor: Numba, NumPy, OpenBLAS, OpenCV and libjpeg-turbo are all kept from
their wide and fused instructions. Each photo of View 1's test pairs is scored against its partner, once with its own
template and once with the child's.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import mien
from mien.datasets.lfw import read_lfw
from mien.model.template import Template

OLD_PROCESSOR = {
    "NUMBA_CPU_NAME": "generic",
    "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Nehalem",
    "OPENCV_CPU_DISABLE": "AVX,AVX2,FP16,AVX512-SKX",
    "OPENCV_IPP": "sse42",
    "JSIMD_FORCESSE2": "1",
}


def templates(model, paths):
    """Each one's bytes in hexadecimal, or nothing for a photo without a face."""
    made = model.embed_batch(paths, face="centre", jobs=1)
    return [each.to_bytes().hex() if isinstance(each, Template) else "" for each in made]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("lfw", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--pairs", type=int, default=1000)
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    model, lfw = mien.load(arguments.model), read_lfw(arguments.lfw, view=1)
    pairs = lfw.folds[1].pairs
    photos, pairs = np.unique(pairs[:: -(-len(pairs) // arguments.pairs)], return_inverse=True)
    here = templates(model, [lfw.paths[photo] for photo in photos])
    if arguments.child:
        print(*here, sep="\n")
        return
    command = [sys.executable, *sys.argv, "--child"]
    child = subprocess.run(command, env=os.environ | OLD_PROCESSOR, stdout=subprocess.PIPE, text=True, check=True)
    there = child.stdout.splitlines()

    def compare(a, b):
        return model.compare(*(Template.from_bytes(bytes.fromhex(text)) for text in (a, b)))

    moves, changed = np.where(np.array(here, bool) == np.array(there, bool), 0, np.inf), 0
    for a, b in np.concatenate([pairs, pairs[:, ::-1]]):
        if here[a] and there[a] and here[b]:
            first, second = compare(here[a], here[b]), compare(there[a], here[b])
            moves[a] = max(moves[a], abs(first.score - second.score))
            changed += first.verdict != second.verdict
    print(f"{len(photos)} photos: {np.mean(moves <= 0.3):.2%} score within 0.3; {changed} verdicts changed")
    print("The score's move: median {:.3f}, 99.9% {:.3f}, largest {:.3f}".format(*np.quantile(moves, [0.5, 0.999, 1])))


if __name__ == "__main__":
    main()
