"""Lay out what commands.py times: `python benchmarks/command_inputs.py DATA FOLDER PEOPLE`.

Each input has four photos, labelled faces, scenes or seconds of video for each of PEOPLE.
"""

import itertools
import sys
from pathlib import Path

import av
from PIL import Image

from mien.datasets.wider import read_wider

FOLDS, FRAME_RATE = 5, 10


def link(place, target):
    place.parent.mkdir(parents=True, exist_ok=True)
    place.symlink_to(target.resolve())


def write(path, lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))


def folders(root, people):
    for name, photos in people.items():
        for photo in photos:
            link(root / name / photo.name, photo)


def folds_of(people):
    """In each fold, every person and another of that fold."""
    names = list(people)[: len(people) // FOLDS * FOLDS]
    return [list(itertools.pairwise([*names[fold::FOLDS], names[fold]])) for fold in range(FOLDS)]


def lfw(root, people):
    folders(root / "images", people)
    folds = folds_of(people)
    pairs = (
        line for fold in folds for a, b in fold for line in (f"{a} 1 2", f"{a} 3 4", f"{a} 1 {b} 3", f"{a} 2 {b} 4")
    )
    write(root / "pairs.txt", [f"{FOLDS} {2 * len(folds[0])}", *pairs])


def ytf(root, people):
    """Each person has two videos of two frames."""
    for name, photos in people.items():
        for number, photo in enumerate(photos):
            link(root / f"frames/{name}/{number // 2}/{number}.jpg", photo)
    pairs = (
        f"{split}, 1, {a}/0, {other}/1, {int(other == a)}"
        for split, fold in enumerate(folds_of(people), 1)
        for a, b in fold
        for other in (a, b)
    )
    write(root / "splits.txt", pairs)


def feret(root, people):
    listed = [[f"{person:05}f{shot}" for shot in "abcd"] for person in range(len(people))]
    for stems, photos in zip(listed, people.values(), strict=True):
        for stem, photo in zip(stems, photos, strict=True):
            link(root / f"{stem}.jpg", photo)
    write(root / "feret_gallery.srt", (stems[0] for stems in listed))
    write(root / "fafb.srt", (stem for stems in listed for stem in stems[1:]))


def pasc(root, people):
    folders(root, people)
    for start, part in enumerate(("query", "target")):
        signatures = (
            f'<biometric-signature name="{name}"><presentation file-name="{photo.name}"/></biometric-signature>'
            for name, photos in people.items()
            for photo in photos[start::2]
        )
        write(root / f"{part}.xml", ["<biometric-signature-set>", *signatures, "</biometric-signature-set>"])


def film(file, pictures):
    """Write an H.264 clip in which each picture is on show for a second."""
    pictures = [picture.convert("RGB") for picture in pictures]
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", FRAME_RATE, width=pictures[0].width, height=pictures[0].height)
        for picture in pictures:
            for _ in range(FRAME_RATE):
                container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())


def scenes(root, listing, count):
    lines = []
    for photo in read_wider(listing)[:count]:
        link(root / photo.path.name, photo.path)
        faces = zip(photo.boxes, photo.typical, strict=True)
        lines += [photo.path.name, len(photo.boxes)]
        lines += (f"{x} {y} {width} {height} 0 0 0 0 0 {int(not typical)}" for (x, y, width, height), typical in faces)
    write(root / "list.txt", lines)


def main(data, root, count):
    everyone = ((folder.name, sorted(folder.iterdir())[:4]) for folder in sorted((data / "lfw/images").iterdir()))
    chosen = [(name, photos) for name, photos in everyone if len(photos) == 4]
    people, new = dict(chosen[:count]), dict(chosen[count : 2 * count])
    folders(root / "people", people)
    folders(root / "new", new)
    paths = [f"people/{name}/{photo.name}" for name, photos in people.items() for photo in photos]
    write(root / "pairs.csv", ["a,b", *map(",".join, itertools.pairwise(paths))])
    for benchmark in (lfw, ytf, feret, pasc):
        benchmark(root / benchmark.__name__, people)
    film(root / "clip.mp4", map(Image.open, itertools.chain(*people.values())))
    for label in sorted((data / "300w/train").rglob("*.pts"))[: 4 * count]:
        for path in (label, label.with_suffix(".jpg")):
            link(root / "labelled" / path.name, path)
    scenes(root / "scenes", data / "wider/train.txt", 4 * count)
    link(root / "yunet.onnx", data / "models/face_detection_yunet_2023mar.onnx")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
