import base64
import io
import os
import struct
import subprocess
import sys
import traceback
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image
from skimage.data import astronaut

from mien.errors import ImageError
from mien.images import MAX_SIDE, decoding_bytes, load_colour, load_image

pytestmark = pytest.mark.filterwarnings("error")

RGB = astronaut()[:200, 140:300]
COLOUR = Image.fromarray(RGB)
GREY = np.array(COLOUR.convert("L"))
# What a camera stores for each EXIF orientation, from the standard's table of row 0 and column 0.
STORED = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a),
    7: lambda a: a[::-1, ::-1].swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def encode(image, kind, **options):
    stream = io.BytesIO()
    if kind == "HEIF":
        pillow_heif.from_pillow(image).save(stream, enc_params={"preset": "ultrafast"}, **options)
    else:
        image.save(stream, kind, **options)
    return stream.getvalue()


def turned(array, orientation, kind):
    exif = Image.Exif()
    exif[0x0112] = orientation
    image = Image.fromarray(np.ascontiguousarray(STORED[orientation](array)))
    return encode(image, kind, exif=exif.tobytes(), quality=95) if kind != "TIFF" else encode(image, kind, exif=exif)


def difference(source):
    grey = load_image(source).grey
    assert grey.dtype == np.uint8 and grey.flags.c_contiguous and grey.flags.writeable
    return np.abs(grey.astype(int) - GREY).mean()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF", "PPM", "BMP", "GIF", "JPEG2000"])
def test_format_is_told_by_content_under_any_name(kind, tmp_path):
    path = tmp_path / "李雷, é 1.PNG"
    path.write_bytes(encode(COLOUR, kind))
    assert difference(path) == difference(str(path)) == difference(path.read_bytes()) < 4
    with pytest.raises(ImageError, match=r"^cut: .*damaged or truncated[^\n]*$"):
        load_image(path.read_bytes()[: path.stat().st_size // 2], "cut")


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "HEIF", "AVIF"])
def test_orientation(kind, orientation):
    data = turned(RGB, orientation, kind)
    assert difference(data) < 3
    assert np.abs(np.array(load_colour(data), int) - RGB).mean() < 4


def test_callers_image_is_turned_but_not_changed():
    image = Image.open(io.BytesIO(turned(RGB, 6, "JPEG")))
    assert difference(image) < 3
    assert (image.mode, image.size) == ("RGB", (200, 160))
    assert difference(load_colour(image)) < 3  # no orientation tag is left to be applied twice


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        ("CMYK", "JPEG"),
        ("CMYK", "TIFF"),
        ("P", "PNG"),
        ("RGBA", "PNG"),
        ("LA", "PNG"),
        ("L", "PPM"),
        ("F", "TIFF"),
    ],
)
def test_modes(mode, kind):
    assert difference(encode(COLOUR.quantize() if mode == "P" else COLOUR.convert(mode), kind)) < 4


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize(("suffix", "colour"), [(".png", 0), (".png", 1), (".tif", 0), (".tif", 1), (".pgm", 0)])
def test_deep_files(bits, suffix, colour):
    deep = np.rint((RGB[..., ::-1] if colour else GREY) / 255 * (2**bits - 1)).astype(np.uint16)
    assert difference(cv2.imencode(suffix, deep)[1].tobytes()) < 0.1


def test_pgm_that_states_its_depth():
    assert difference(b"P5 160 200 1023\n" + np.rint(GREY / 255 * 1023).astype(">u2").tobytes()) == 0


def test_hidden_pixels_are_white_unless_alpha_is_unused():
    rgba = np.dstack([RGB, np.zeros_like(GREY)])
    assert difference(rgba) == 0
    rgba[10:, :, 3] = 255
    grey = load_image(rgba).grey
    assert (grey[:10] == 255).all() and (grey[10:] == GREY[10:]).all()


@pytest.mark.parametrize(
    "array",
    [
        RGB,
        GREY[..., None],
        np.asfortranarray(RGB),
        np.repeat(RGB, 2, axis=1)[:, ::2],
        np.broadcast_to(GREY[..., None], RGB.shape),
        RGB.astype(np.uint16) * 257,
        (RGB.astype(np.uint16) * 257).astype(">u2"),
        RGB.astype(np.int64),
        RGB / 255,
        RGB.astype(np.float32),
        np.dstack([RGB / 255, np.ones(GREY.shape)]).astype(np.float16),
    ],
)
def test_arrays_agree_with_the_file(array):
    assert difference(array) == 0
    assert not np.shares_memory(load_image(array).grey, array)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.where(GREY > 9, 0.5, np.nan), "NaN"),
        (np.full((9, 9), 7, np.uint8), "blank"),
        (np.zeros((0, 9), np.uint8), "no pixels"),
        (RGB.transpose(2, 0, 1), "shape"),
        (RGB / 127.5 - 1, "values run from"),
        (GREY > 9, "bool"),
        (np.broadcast_to(np.uint8(0), (20000, 20000)), "200 megapixels"),
        (b"", "empty"),
        (b"<html>", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image"),
        (None, "NoneType"),
        ("missing.jpg", "no such file"),
        (".", "folder"),
    ],
)
def test_bad_input_names_itself_and_the_cause(source, cause):
    with pytest.raises(ImageError, match=f"^door: .*{cause}"):
        load_image(source, "door")


def test_pipe_is_refused_without_blocking(tmp_path):
    os.mkfifo(tmp_path / "a.jpg")
    with pytest.raises(ImageError, match="regular file"):
        load_image(tmp_path / "a.jpg")


def test_size_is_refused_from_the_header():
    data = encode(COLOUR, "PNG")
    header = b"IHDR" + struct.pack(">II", 20000, 10001) + data[24:29]
    with pytest.raises(ImageError, match="20000 x 10001 is over the limit"):
        load_image(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


def test_photo_over_pillows_own_limit_loads_quietly(monkeypatch):
    data = encode(COLOUR, "JPEG")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert difference(data) < 4


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize(("kind", "width"), [("JPEG", 5001), ("JPEG", 20001), ("PNG", 5001), ("TIFF", 5001)])
def test_reduced_photo_maps_back_to_the_upright_original(kind, width, orientation):
    original = np.zeros((131, width), np.uint8)
    original[32:96, 4000:4064] = 255
    photo = load_image(turned(original, orientation, kind))
    assert MAX_SIDE / 2 < photo.grey.shape[1] <= MAX_SIDE
    moments = cv2.moments(photo.grey * (photo.grey > 3))
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    np.testing.assert_allclose(photo.to_original(centre), [4031.5, 63.5], atol=0.4)
    np.testing.assert_allclose(photo.from_original(photo.to_original(centre)), centre)
    box = photo.box_from_original([4000, 32, 64, 64])
    np.testing.assert_allclose(box[:2] + box[2:] / 2 - 0.5, centre, atol=0.1)
    np.testing.assert_allclose(photo.box_to_original(box), [4000, 32, 64, 64])


def test_import_is_light():
    code = "import sys, mien.images; sys.exit(bool({'cv2', 'pillow_heif', 'av'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def tiff(array, **options):
    stream = io.BytesIO()
    tifffile.imwrite(stream, array, **options)
    return stream.getvalue()


def png(array):
    """A 16-bit PNG with any number of channels, which neither Pillow nor OpenCV writes."""
    height, width, channels = array.shape
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in array)
    header = struct.pack(">IIBBBBB", width, height, 16, {2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


def deep(array, bits=16):
    return np.rint(array / 255 * (2**bits - 1)).astype(np.uint16)


@pytest.mark.parametrize("opaque", [4095, 65535])
@pytest.mark.parametrize("pixels", [RGB, GREY])
def test_twelve_bits_beside_alpha(pixels, opaque):
    array = np.dstack([deep(pixels, 12), np.full(GREY.shape, opaque, np.uint16)])
    assert difference(png(array)) == difference(Image.open(io.BytesIO(png(array)))) == 0


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize(
    ("array", "options"),
    [
        (deep(RGB).transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate"}),
        (deep(RGB, 12).transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate"}),
        (RGB.transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate"}),
        (deep(RGB, 12), {"byteorder": ">", "tile": (64, 64)}),
        (deep(255 - GREY), {"photometric": "miniswhite"}),
        (255 - GREY, {"photometric": "miniswhite"}),
        (np.float32(RGB / 255), {"photometric": "rgb"}),
        (GREY / 255, {}),
        (RGB, {"bigtiff": True, "byteorder": ">"}),
        (np.rot90(RGB), {"bigtiff": True, "byteorder": ">", "extratags": [(274, "H", 1, 6)]}),
        (np.rot90(deep(RGB, 12)), {"extratags": [(274, "H", 1, 6)]}),
    ],
)
def test_tiff_layouts(array, options, compression):
    assert difference(tiff(array, compression=compression, **options)) == 0


def test_a_tiff_that_no_library_here_reads_is_named():
    with pytest.raises(ImageError, match=r"kind of TIFF \(32-bit SEPARATED"):
        load_image(tiff(np.ones((9, 9, 4), np.float32), photometric="separated"))


@pytest.mark.parametrize("orientation", STORED)
def test_callers_uncompressed_tiff(orientation, tmp_path):
    (tmp_path / "a.tif").write_bytes(turned(GREY, orientation, "TIFF"))
    with Image.open(tmp_path / "a.tif") as image:
        assert difference(image) == difference(image) == 0
        image.load()


def test_a_thumbnail_never_stands_for_the_photo():
    def with_thumbnail(**options):
        stream = io.BytesIO()
        with tifffile.TiffWriter(stream) as file:
            file.write(RGB[::4, ::4], subfiletype=1, **options)
            file.write(RGB)
        return stream.getvalue()

    assert difference(with_thumbnail()) == 0
    dng = tiff(RGB, extratags=[(50706, "B", 4, b"\1\4\0\0")])
    for raw in (with_thumbnail(subifds=1), dng, b"II*\0\x10\0\0\0CR\2\0", b"FUJIFILMCCD-RAW", b"\0\0\0\x18ftypcrx "):
        with pytest.raises(ImageError, match="RAW file"):
            load_image(raw)
    with pytest.raises(ImageError, match="JPEG XL"):
        load_image(b"\xff\x0a\0\0")


@pytest.mark.parametrize("options", [{}, {"optimize": True, "quality": 30}, {"restart_marker_rows": 1}])
def test_a_jpeg_needs_its_pixels_but_not_its_end_marker(options):
    data = encode(COLOUR, "JPEG", **options)
    for missing in (1, 2):
        assert np.array_equal(load_image(data[:-missing]).grey, load_image(data).grey)
    with pytest.raises(ImageError, match="truncated"):
        load_image(data[:-100])


@pytest.mark.parametrize("prefix", ["", "data:image/jpeg;base64,"])
@pytest.mark.parametrize("encoder", [base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes])
def test_no_message_carries_a_photo(prefix, encoder):
    text = prefix + encoder(encode(COLOUR, "JPEG")).decode()
    with pytest.raises(ImageError, match=r"^.{,70}: is base64 text.{,80}$") as caught:
        load_image(text)
    assert text[1000:1040] not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "I;16", "CMYK"])
def test_tiles_agree_with_reducing_the_whole_image(mode):
    grey = Image.fromarray(np.random.default_rng(0).integers(0, 256, (1031, 1203), np.uint8))
    photo = load_image(grey.convert(mode), max_side=400)
    assert photo.scale == 4 and np.array_equal(photo.grey, grey.reduce(4))


def test_memory_is_told_from_the_header():
    def resized(data, width, height):
        header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
        return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]

    assert 760e6 < decoding_bytes(resized(encode(COLOUR, "PNG"), 19000, 10000)) < 850e6
    assert 190e6 < decoding_bytes(resized(encode(COLOUR.quantize(), "PNG"), 19000, 10000)) < 250e6
    large = COLOUR.resize((1600, 2000))
    plain, progressive = (decoding_bytes(encode(large, "JPEG", progressive=each)) for each in (False, True))
    assert progressive - plain == pytest.approx(1600 * 2000 * 1.5 * 2, rel=0.05)
    with pytest.raises(ImageError, match="over the limit"):
        decoding_bytes(resized(encode(COLOUR, "PNG"), 30000, 10000))
