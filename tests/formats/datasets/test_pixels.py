import json
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageFile, ImageOps
from support.helpers import on_a_plain_cpu, real_input

from lightstudio import InputError
from lightstudio.formats.datasets.headers import read_header
from lightstudio.formats.datasets.pixels import read_photo, read_turned
from lightstudio.formats.datasets.reader import read_dataset
from lightstudio.formats.pictures.images import decoding

STORED = np.random.default_rng(0).integers(0, 256, (32, 48, 4), np.uint8)


def save(name, pixels, tag=1):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = tag
    Path(name).parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(name, exif=exif.tobytes())
    return Path(name)


def upright(pixels, tag):
    image = Image.fromarray(pixels)
    image.getexif()[ExifTags.Base.Orientation] = tag
    return np.asarray(ImageOps.exif_transpose(image))


def posed(shapes):
    """Takes the rows and columns of each photo's lens."""
    frames = [
        {"file_path": str(name), "transform_matrix": np.eye(4).tolist(), "h": h, "w": w, "fl_x": 40}
        for name, (h, w, *_) in shapes.items()
    ]
    Path("transforms.json").write_text(json.dumps({"frames": frames}))
    return read_dataset(Path(), 48).photos


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("tag", range(1, 9))
def test_poses_refer_to_the_stored_pixels(tag, suffix):
    (photo,) = posed({save(f"a.{suffix}", STORED, tag): STORED.shape})
    pixels = read_photo(photo, 48)
    assert np.array_equal(np.dstack([pixels.rgb, pixels.alpha]), STORED)
    rows, columns = np.indices((32, 48), np.int32)
    height = upright(pixels.up[0] * columns + pixels.up[1] * rows, tag)
    assert (np.diff(height, axis=0) == -1).all()


@pytest.mark.parametrize("tag", range(5, 9))
def test_one_upright_shape_turns_the_whole_set(tag):
    photos = posed({save("a.png", STORED, tag): (48, 32), save("b.png", STORED, 3): (32, 48)})
    for photo, turn in zip(photos, (tag, 3), strict=True):
        pixels = read_photo(photo, 48)
        assert np.array_equal(pixels.rgb, upright(STORED, turn)[..., :3])
        assert pixels.up == (0, -1)


@pytest.mark.parametrize("lens_tag", [1, 6])
@pytest.mark.parametrize(("turn", "mask_tag"), [(1, 1), (6, 1), (1, 6)])
def test_a_mask_follows_its_photo(lens_tag, turn, mask_tag):
    save("masks/a.png", upright(STORED[..., 0], turn), mask_tag)
    (photo,) = posed({save("images/a.png", STORED, 6): upright(STORED, lens_tag).shape})
    pixels = read_photo(photo, 48)
    assert np.array_equal(pixels.ignored, pixels.rgb[..., 0] < 128)


@pytest.mark.parametrize(
    ("shape", "side", "expected"),
    [
        ((64, 96), 12, (8, 12)),
        ((64, 96), 25, (32, 48)),
        ((66, 96), 8, (33, 48)),
        ((9, 96), 8, (9, 96)),
    ],
)
def test_a_jpeg_is_reduced_only_by_a_factor_of_both_sides(shape, side, expected):
    ramp = np.broadcast_to(2 * np.arange(96, dtype=np.uint8) + 1, shape)
    save("masks/a.png", np.where(ramp > 96, 255, 0).astype(np.uint8))
    (photo,) = posed({save("a.jpg", ramp): shape})
    rgb, alpha, ignored, _ = read_photo(photo, side)
    assert (rgb.shape, alpha) == ((*expected, 3), None)
    assert rgb[0, :, 1] == pytest.approx((np.arange(expected[1]) + 0.5) * 192 / expected[1], abs=2)
    assert (ignored == (np.arange(expected[1]) < expected[1] / 2)).all()


def test_a_reduced_jpeg_is_the_same_without_vector_instructions(monkeypatch):
    save("a.jpg", STORED[..., :3])
    monkeypatch.setenv("JSIMD_FORCENONE", "1")
    levels = "[read_turned(Path('a.jpg'), 1, side).rgb.tobytes() for side in (6, 12, 24, 48)]"
    imports = "from pathlib import Path; from lightstudio.formats.datasets.pixels import *"
    assert on_a_plain_cpu(f"{imports}; print({levels})") == str(eval(levels))


def test_deep_photos():
    levels = STORED[..., 0]
    (photo,) = posed({save("a.png", levels.astype(np.uint16) * 257): levels.shape})
    assert (read_photo(photo, 48).rgb == levels[..., None]).all()
    import OpenEXR

    OpenEXR.File({}, {"RGB": np.full((32, 48, 3), 0.5, np.float32)}).write("b.exr")
    (photo,) = posed({"b": levels.shape})
    assert (read_photo(photo, 48).rgb == 188).all()


@pytest.mark.parametrize(("tag", "lens_tag"), [(3, 3), (6, 6), (6, 1)])
def test_a_heic_is_upright_unless_its_shape_says_otherwise(tag, lens_tag):
    pytest.importorskip("pillow_heif").register_heif_opener()
    corner = np.zeros((64, 96, 3), np.uint8)
    corner[:32, :32] = 255
    expected = upright(corner, lens_tag)
    (photo,) = posed({save("a.heic", corner, tag): expected.shape})
    assert np.array_equal(read_photo(photo, 96).rgb > 127, expected > 127)


def test_headers_are_checked_without_decoding(monkeypatch):
    Image.fromarray(STORED).save("a.png")
    save("b.jpg", STORED[..., :3], 6)
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda _: pytest.fail("it was decoded"))
    assert len(posed(dict.fromkeys("ab", STORED.shape))) == 2


def test_a_photo_that_is_cut_short_is_refused():
    (photo,) = posed({save("a.jpg", STORED[..., :3]): STORED.shape})
    photo.path.write_bytes(photo.path.read_bytes()[:-200])
    with pytest.raises(InputError, match=r"a\.jpg: the file is damaged"):
        read_photo(photo, 12)


def test_threads_decode_side_by_side_and_restore_the_warnings():
    filters, together = list(warnings.filters), threading.Barrier(3, timeout=60)

    def decode(_):
        with decoding(Path()):
            together.wait()
            warnings.warn("which would be an error", RuntimeWarning, stacklevel=1)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(decode, range(3)))
    assert warnings.filters == filters


def test_a_real_turned_photo():
    path = real_input("pictures/orientation/Portrait_6.jpg")
    assert read_header(path)[:2] == ((1800, 1200), 6)
    pixels = read_turned(path, 1, 400)
    assert (pixels.rgb.shape, pixels.up) == ((300, 450, 3), (-1, 0))
