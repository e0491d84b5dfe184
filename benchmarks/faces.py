"""How well and how fast faces are found. docs/accuracy.md and docs/speed.md explain the rows.

python benchmarks/faces.py DATA [--detector D] [--rows groups faceless portraits crops time]

DATA holds wider, celeba/test, yaleb, orl, ytf, lfw, faceless/gravel.jpg and models/face_detection_yunet_2023mar.onnx.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np

import mien
from mien.datasets.wider import read_wider
from mien.faces.degrade import paint
from mien.faces.detection import search
from mien.images import load_image
from mien.images.folders import find_photos

YUNET = "models/face_detection_yunet_2023mar.onnx"
CROPS, CROP_SIDES = 2000, (100, 400)


def inside(point, boxes):
    x, y, width, height = boxes.T
    return (x <= point.real) & (point.real <= x + width) & (y <= point.imag) & (point.imag <= y + height)


def groups(model, photos):
    """A face is found if a reported one is centred in its box, and is from half to twice its size."""
    found = false = twice = 0
    for photo in photos:
        sizes, hits = photo.boxes[:, 2:].mean(axis=1), np.zeros(len(photo.boxes), int)
        for face in model.detect(photo.path):
            under = inside(face.centre, photo.boxes)
            false += not under.any()
            if (fitting := under & (sizes / 2 < face.size) & (face.size < 2 * sizes)).any():
                apart = np.abs((photo.boxes[:, :2] + photo.boxes[:, 2:] / 2) @ [1, 1j] - face.centre)
                hits[np.where(fitting, apart, np.inf).argmin()] += 1
        found, twice = found + np.count_nonzero(hits[photo.clear]), twice + np.count_nonzero(hits > 1)
    clear = sum(photo.clear.sum() for photo in photos)
    yield f"Clear faces found, of {clear}", f"{found / clear:.1%}"
    yield f"False faces in those {len(photos)} photos", false
    yield "Faces reported twice", twice


def faceless_crops(photos):
    """Squares that touch no labelled box, from photos drawn at random."""
    rng, greys, count = np.random.default_rng(0), [load_image(photo.path).grey for photo in photos], 0
    while count < CROPS:
        index = rng.integers(len(photos))
        grey, (x, y, width, height) = greys[index], photos[index].boxes.T
        side = min(rng.integers(*CROP_SIDES), *grey.shape)
        top, left = (rng.integers(size - side + 1) for size in grey.shape)
        crop = grey[top : top + side, left : left + side]
        if (
            crop.std() > 5
            and not ((x < left + side) & (left < x + width) & (y < top + side) & (top < y + height)).any()
        ):
            count += 1
            yield crop


def faceless(model, photos, gravel):
    share = np.mean([bool(model.detect(crop)) for crop in faceless_crops(photos)])
    yield f"Faceless crops with a face, of {CROPS:,}", f"{share:.2%}"
    grey = load_image(gravel).grey
    count = sum(len(model.detect(np.rot90(side, turns))) for side in (grey, grey.T) for turns in range(4))
    yield "Faces in the gravel photo's 8 orientations", count


def attempt(model, image):
    try:
        return model.embed(image)
    except (mien.NoFaceError, mien.ImageError):
        return None


def cut_inside(grey, box, share=0.08):
    x, y, width, height = box
    left, top = max(round(x + share * width), 0), max(round(y + share * height), 0)
    return grey[top : round(y + (1 - share) * height), left : round(x + (1 - share) * width)]


def masked(grey, face, rng):
    """With a painted mask from the bridge of the nose to the jaw."""
    outline = face.landmarks[[*range(2, 15), 28]] @ [1, 1j]
    return paint(grey, rng, [outline]) if len(face.landmarks) == 68 else grey


def portraits(model, paths, every):
    """All photos are searched, and one in `every` is also changed. One without a face fails every row."""
    rng, found, rows = np.random.default_rng(0), [], []
    for index, path in enumerate(paths):
        grey = load_image(path).grey
        original = attempt(model, grey)
        found.append(original is not None)
        if index % every == 0 and original is None:
            rows.append([False] * 7)
        elif index % every == 0:
            changed = [*(np.rot90(grey, turns) for turns in (1, 2, 3)), np.rint(grey / 10).astype(np.uint8)]
            same = [
                (each := attempt(model, image)) is not None and bool(model.compare(each, original)) for image in changed
            ]
            face = original.face
            hard = cut_inside(grey, face.box), masked(grey, face, rng), grey[:, round(face.box[0] + face.box[2] / 4) :]
            rows.append(same + [attempt(model, image) is not None for image in hard])
    yield f"CelebA photos with a face found, of {len(found):,}", f"{np.mean(found):.2%}"
    names = [f"turned by {degrees} degrees, `same` as the original" for degrees in (90, 180, 270)]
    names += ["at a tenth of the brightness, `same` as the original", "cut 8% inside the face's box, found"]
    names += ["with a painted mask, found", "with a quarter of the face outside the photo, found"]
    for name, share in zip(names, np.mean(rows, axis=0), strict=True):
        yield f"{len(rows):,} of them {name}", f"{share:.1%}"


def crops(model, boxed, data):
    sets = [("Yale B crops", model, "yaleb", 1), ("Yale B crops, with `--detector none`,", boxed, "yaleb", 1)]
    sets += [("ORL", model, "orl", 1), ("YouTube Faces", model, "ytf/frames", 3), ("LFW", model, "lfw/images", 10)]
    for name, chosen, folder, every in sets:
        missed = []
        for path in list(find_photos(data / folder))[::every]:
            try:
                missed.append(not chosen.finder.rivals(load_image(path), "largest"))
            except (mien.NoFaceError, mien.ImageError):
                missed.append(True)
        yield f"{name} with no face found, of {len(missed):,}", f"{np.mean(missed):.2%}"


def interleaved(images, *functions):
    """The mean over the images of each function's best processor time in three, in milliseconds."""
    times = np.empty((len(images), 3, len(functions)))
    for index, repeat, which in np.ndindex(times.shape):
        start = time.process_time()
        functions[which](images[index])
        times[index, repeat, which] = time.process_time() - start
    return 1000 * times.min(axis=1).mean(axis=0)


def timings(model, photos, data):
    """YuNet gets a network that is ready for the photo's size, and neither side decodes."""
    network = cv2.FaceDetectorYN.create(str(data / YUNET), "", (32, 32))

    def yunet(photo):
        if tuple(network.getInputSize()) != photo.grey.shape[::-1]:
            network.setInputSize(photo.grey.shape[::-1])
        network.detect(cv2.cvtColor(photo.grey, cv2.COLOR_GRAY2BGR))

    whole = [photo for each in photos if max((photo := load_image(each.path)).grey.shape) == 720][::2]
    empty = []
    for each in photos[::4]:
        grey = load_image(each.path).grey
        for x, y, width, height in each.boxes.astype(int):
            grey[y : y + height, x : x + width] = grey.mean()
        empty += [load_image(grey)] * (max(grey.shape) == 720)
    small = [load_image(path) for path in list(find_photos(data / "lfw/images"))[::100]]
    for name, images, ours in (
        ("All faces of a 720 px photo, with their landmarks", whole, model.finder.all),
        ("The same photos with the faces painted out", empty, model.finder.all),
        (
            "The largest face of 250x250, before landmarks",
            small,
            lambda photo: search(model.finder.detector, photo.grey, "largest"),
        ),
    ):
        mine, peer = interleaved(images, ours, yunet)
        yield name, f"{mine:.2f} ms; YuNet alone {peer:.2f} ms; ratio {mine / peer:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--detector", default="cascade")
    parser.add_argument("--rows", nargs="+", default=["groups", "faceless", "portraits", "crops", "time"])
    parser.add_argument("--every", type=int, default=5, help="change one CelebA photo in so many")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    data = arguments.data
    model = mien.load(arguments.model, detector=data / YUNET if arguments.detector == "yunet" else arguments.detector)
    photos = read_wider(data / "wider" / "test.txt")
    rows = {
        "groups": groups(model, photos),
        "faceless": faceless(model, photos, data / "faceless" / "gravel.jpg"),
        "portraits": portraits(model, find_photos(data / "celeba" / "test"), arguments.every),
        "crops": crops(model, mien.load(arguments.model, detector="none"), data),
        "time": timings(model, photos, data),
    }
    print(f"| | {arguments.detector} |\n|---|---|")
    for chosen in arguments.rows:
        for name, value in rows[chosen]:
            print(f"| {name} | {value} |", flush=True)


if __name__ == "__main__":
    main()
