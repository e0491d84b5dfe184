"""Landmark locators: error, steadiness, the judge's verdicts and speed.

python benchmarks/landmarks.py DATA [L.mien ...]    # DATA holds 300w/test, celeba/test, yaleb and wider/test.txt
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import mien
from mien.datasets.landmarks import read_landmarks
from mien.datasets.wider import read_wider
from mien.faces import ibug
from mien.faces.geometry import as_complex, bounds, fill_box
from mien.faces.landmark_copies import FLAWS, cut_out
from mien.faces.landmark_training import landmark_error
from mien.images import load_image
from mien.images.folders import find_photos
from mien.model.loading import load_landmarks

CELEBA_POSE, YALE_POSE = (85, 64 + 93j), (205, 82 + 118j)  # both collections are aligned
BACKGROUNDS = 4_000


def nudged(pose, rng):
    size, tilt, x, y = rng.normal(0, (0.07, 0.07, 0.04, 0.04))
    return pose[0] * np.exp(complex(size, tilt)), pose[1] + pose[0] * complex(x, y)


def overlap(a, b):
    """Intersection over union of two boxes, each given by its corners."""
    width = min(a[1].real, b[1].real) - max(a[0].real, b[0].real)
    height = min(a[1].imag, b[1].imag) - max(a[0].imag, b[0].imag)
    shared = max(width, 0) * max(height, 0)
    return shared / (sum((high - low).real * (high - low).imag for low, high in (a, b)) - shared)


def detected_row(locator, labelled):
    """After the default detector, over the labelled faces that a reported face overlaps by half."""
    finder, errors = replace(mien.load().finder, locator=locator), []
    for face in labelled:
        truth = as_complex(face.points)
        shapes = [as_complex(found.landmarks) for found in finder.all(load_image(face.path))]
        if near := [landmark_error(shape, truth) for shape in shapes if overlap(bounds(shape), bounds(truth)) >= 0.5]:
            errors.append(min(near))
    return "300-W, detected: error, found", f"{np.mean(errors):.2%}, {len(errors) / len(labelled):.1%}"


def labelled_rows(locator, faces):
    """From the labels' box, misplaced at random."""
    for name, flaw in {"as they are": None, **FLAWS}.items():
        rng, errors, passed = np.random.default_rng(0), [], []
        for image, truth in map(cut_out, faces) if flaw else faces:
            seen = flaw(image, truth, rng) if flaw else image
            shape, confidence = locator.locate(seen, nudged(fill_box(*bounds(truth)), rng))
            errors.append(landmark_error(shape, truth))
            passed.append(confidence >= 0.5)
        yield f"300-W, {name}: error, passed", f"{np.mean(errors):.2%}, {np.mean(passed):.1%}"


def steadiness_row(locator, name, photos, pose):
    """How far apart, in face widths, the inner points of a photo and of its mirror image end, from different starts."""
    rng, gaps, passed = np.random.default_rng(0), [], []
    for image in photos:
        shape, confidence = locator.locate(image, nudged(pose, rng))
        other = ibug.mirrored(locator.locate(image[:, ::-1], nudged(pose, rng))[0], image.shape[1])
        gaps.append(np.abs(shape - other)[ibug.INNER].mean() / pose[0])
        passed.append(confidence >= 0.5)
    figures = f"{np.mean(gaps):.2%}, {np.mean(np.array(gaps) > 0.03):.1%}, {np.mean(passed):.1%}"
    return f"{name}: gap to the mirror image, gaps over 3%, passed", figures


def scene_rows(locator, scenes):
    rng, faces, others = np.random.default_rng(0), [], []
    for image, photo in scenes:
        for x, y, width, height in photo.boxes[photo.clear]:
            pose = fill_box(complex(x, y + 0.25 * height), complex(x + width, y + height))
            faces.append(locator.locate(image, pose)[1])
    while len(others) < BACKGROUNDS:
        image, photo = scenes[rng.integers(len(scenes))]
        size, centre = rng.uniform(30, 150), complex(*rng.uniform(0, image.shape[::-1]))
        x, y, width, height = photo.boxes.T
        if (np.abs(x + width / 2 + 1j * (y + height / 2) - centre) > size + height / 2).all():
            others.append(locator.locate(image, (size, centre))[1])
    yield "WIDER FACE: clear faces passed", f"{np.mean(np.array(faces) >= 0.5):.1%}"
    yield "WIDER FACE: backgrounds passed", f"{np.mean(np.array(others) >= 0.5):.2%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("files", nargs="*", type=Path, help="compared with the bundled locator")
    arguments = parser.parse_args()
    data = arguments.data
    labelled = read_landmarks(data / "300w" / "test")
    faces = [(load_image(face.path).grey, as_complex(face.points)) for face in labelled]
    celeba, yale = (
        [load_image(path).grey for path in list(find_photos(data / folder))[::2]] for folder in ("celeba/test", "yaleb")
    )
    scenes = [(load_image(photo.path).grey, photo) for photo in read_wider(data / "wider" / "test.txt")]
    locators = [load_landmarks(file)[0] for file in (None, *arguments.files)]
    columns = [
        dict(
            [
                detected_row(locator, labelled),
                *labelled_rows(locator, faces),
                steadiness_row(locator, "CelebA", celeba, CELEBA_POSE),
                steadiness_row(locator, "Yale B", yale, YALE_POSE),
                *scene_rows(locator, scenes),
            ]
        )
        for locator in locators
    ]
    times = np.zeros((5, len(locators)))
    for repeat, index in np.ndindex(times.shape):
        start = time.process_time()
        for image in celeba[:200]:
            locators[index].locate(image, CELEBA_POSE)
        times[repeat, index] = (time.process_time() - start) / 200
    print("| | bundled |", *(f"{file.name} |" for file in arguments.files))
    print("|---" * (len(locators) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} |", *(f"{column[name]} |" for column in columns))
    print("| Microseconds a face |", *(f"{1e6 * each:.0f} |" for each in np.median(times, axis=0)))


if __name__ == "__main__":
    main()
