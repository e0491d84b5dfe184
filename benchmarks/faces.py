"""How well faces are found: landmark error and detection rate on 300-W, and false faces in faceless crops.

python benchmarks/faces.py DATA    # holds 300w/test, lfw, scenes and models/face_detection_yunet_2023mar.onnx
"""

import argparse
import time
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np

import mien
from mien.datasets.folder import find_photos
from mien.datasets.landmarks import read_landmarks
from mien.faces.geometry import as_complex, bounds
from mien.faces.landmark_training import landmark_error
from mien.images import load_image

CROPS, INVERTED = 500, 200
SAMPLES = "brick", "coffee", "coins", "grass", "gravel", "moon", "motorcycle_left", "page", "text"


def overlap(a, b):
    """Intersection over union of two boxes, each given by its corners."""
    width = min(a[1].real, b[1].real) - max(a[0].real, b[0].real)
    height = min(a[1].imag, b[1].imag) - max(a[0].imag, b[0].imag)
    shared = max(width, 0) * max(height, 0)
    return shared / (sum((high - low).real * (high - low).imag for low, high in (a, b)) - shared)


def landmark_errors(model, labelled):
    """One for each labelled face that a reported face overlaps by half."""
    for face in labelled:
        truth = as_complex(face.points)
        shapes = [as_complex(found.landmarks) for found in model.detect(face.path)]
        errors = [landmark_error(shape, truth) for shape in shapes if overlap(bounds(shape), bounds(truth)) >= 0.5]
        if errors:
            yield min(errors)


def possible_faces(grey, yunet, labelled):
    """Corners of the labelled faces, and of all that YuNet suspects at three sizes."""
    boxes = [bounds(as_complex(points)) for points in labelled]
    for side in (320, 800, 1600):
        zoom = side / max(grey.shape)
        picture = cv2.cvtColor(cv2.resize(grey, None, fx=zoom, fy=zoom), cv2.COLOR_GRAY2BGR)
        _, rows = cv2.FaceDetectorYN.create(str(yunet), "", picture.shape[1::-1], 0.3).detect(picture)
        boxes += [(complex(x, y), complex(x + w, y + h)) for x, y, w, h in ([] if rows is None else rows[:, :4] / zoom)]
    return boxes


def faceless_crops(scenes, yunet):
    """Squares of 100 pixels or more, from photos drawn at random, that touch no possible face."""
    labelled = read_landmarks(scenes)
    photos = [(load_image(files("skimage") / "data" / f"{name}.png").grey, []) for name in SAMPLES]
    for path in sorted({face.path for face in labelled}):
        photo = load_image(path)
        shapes = [photo.from_original(face.points) for face in labelled if face.path == path]
        photos.append((photo.grey, possible_faces(photo.grey, yunet, shapes)))
    rng, crops = np.random.default_rng(0), []
    while len(crops) < CROPS:
        grey, boxes = photos[rng.integers(len(photos))]
        side = rng.integers(100, min(*grey.shape, 600) + 1)
        top, left = (rng.integers(size - side + 1) for size in grey.shape)
        crop, corner = grey[top : top + side, left : left + side], complex(left, top)
        if crop.std() > 5 and not any(overlap((corner, corner + side * (1 + 1j)), box) for box in boxes):
            crops.append(crop)
    return crops


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--detectors", nargs="+", default=["cascade", "yunet", "none"])
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    yunet = arguments.data / "models" / "face_detection_yunet_2023mar.onnx"
    labelled = read_landmarks(arguments.data / "300w" / "test")
    crops = faceless_crops(arguments.data / "scenes", yunet)
    portraits = list(find_photos(arguments.data / "lfw" / "images"))
    inverted = [load_image(path).grey[::-1, ::-1] for path in portraits[:: len(portraits) // INVERTED][:INVERTED]]
    print("YuNet helped to choose the crops, so its figure on them is flattered.\n")
    print(f"| Detector | Found of {len(labelled)} | Mean error | Median | Clean crops | ms a crop | Clean inverted |")
    print("|---|---|---|---|---|---|---|")
    for name in arguments.detectors:
        model = mien.load(arguments.model, detector=yunet if name == "yunet" else name)
        # `none` takes the whole image as the face's box, which 300-W's photos are not.
        found = "- | - | -"
        if name != "none":
            errors = list(landmark_errors(model, labelled))
            found = f"{len(errors) / len(labelled):.1%} | {np.mean(errors):.2%} | {np.median(errors):.2%}"
        start = time.process_time()
        clean = np.mean([not model.detect(crop) for crop in crops])
        cost = 1000 * (time.process_time() - start) / CROPS
        upright = np.mean([not model.detect(photo) for photo in inverted])
        print(f"| {name} | {found} | {clean:.1%} | {cost:.0f} | {upright:.1%} |", flush=True)


if __name__ == "__main__":
    main()
