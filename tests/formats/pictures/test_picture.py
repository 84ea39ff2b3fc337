"""Pictures and masks as people have them."""

import io
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, ImageOps
from support import oracle
from support.helpers import (
    PHOTO,
    ROOT,
    chunk,
    noise_picture,
    pixels_of,
    real_input,
    save_picture,
    write_score,
)

import lightstudio
from lightstudio import InputError
from lightstudio.formats.ffmpeg import find_ffmpeg
from lightstudio.formats.pictures.images import open_header
from lightstudio.formats.pictures.picture import PictureOptions, read_picture

RAMP = np.tile(np.arange(64) * 1040, (48, 1))

REAL = ROOT.parent / "shared" / "data" / "pictures"
# What is stored so that each EXIF tag shows it upright.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def save_tagged(name, upright, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(STORED[orientation](upright)).save(name, exif=exif.tobytes())
    return Path(name)


def figure(shape):
    """A photo of an L on a noisy ground, its mask and its depth."""
    mask = np.zeros(shape, np.uint8)
    mask[10:60, 12:26] = mask[46:60, 12:50] = 255
    noise = np.random.default_rng(0).integers(0, 60, (*shape, 3), np.uint8)
    return noise + mask[..., None] // 2, mask, mask.astype(np.uint16) * 257


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("maps", ["tagged", "upright", "as stored"])
@pytest.mark.parametrize(
    ("suffix", "shape"), [("png", (90, 120)), ("tif", (90, 120)), ("png", (90, 90))]
)
def test_orientation_is_applied_once_and_maps_stay_aligned(orientation, maps, suffix, shape):
    rgb, mask, depth = figure(shape)
    for name, values in ("mask.png", mask), ("depth.png", depth):
        if maps == "tagged":
            save_tagged(name, values, orientation)
        else:
            save_picture(name, values if maps == "upright" else STORED[orientation](values))
    picture = read_picture(
        save_tagged(f"a.{suffix}", rgb, orientation), Path("depth.png"), Path("mask.png")
    )
    for found, expected in (picture.rgb, rgb), (picture.mask, mask), (picture.depth, depth):
        assert np.array_equal(found, expected)


def test_a_map_that_could_lie_either_way_is_refused_unless_it_is_the_same_both_ways():
    ramp = np.tile(np.arange(64, dtype=np.uint8), (48, 1))
    save_picture("depth.png", ramp)
    with pytest.raises(InputError, match=r"^depth.png: .*not clear.*save both upright"):
        read_picture(save_tagged("a.png", pixels_of(noise_picture()), 3), Path("depth.png"))
    flipped = save_tagged("a.png", pixels_of(noise_picture()), 4)
    assert read_picture(flipped, Path("depth.png")).depth[0, -1] == 65535


@pytest.mark.parametrize("name", sorted(str(p.relative_to(REAL)) for p in REAL.rglob("*.*")))
def test_every_real_picture_renders(name):
    film = lightstudio.load(real_input(f"pictures/{name}"), size="128x72", draft=True, device="cpu")
    assert film.frame(120).max() > 100


def suite(name):
    return read_picture(real_input(f"pictures/pngsuite/{name}.png"))


@pytest.mark.parametrize("name", ["0g16", "2c08", "6a16"])
def test_interlacing_changes_nothing(name):
    assert suite(f"basi{name}").digest() == suite(f"basn{name}").digest()


@pytest.mark.parametrize(
    ("name", "gamma"), [("basn2c08", 1), ("basn3p08", 1), ("g03n2c08", 0.35), ("g25n2c08", 2.5)]
)
def test_a_pngs_gamma_is_followed(name, gamma):
    stored = np.asarray(Image.open(real_input(f"pictures/pngsuite/{name}.png")).convert("RGB"))
    assert np.abs(suite(name).rgb - oracle.to_levels((stored / 255) ** (1 / gamma))).max() <= 0.51


def test_two_gammas_of_one_picture_agree():
    assert np.median(np.abs(suite("g03n2c08").rgb.astype(int) - suite("g25n2c08").rgb)) <= 1


def test_every_kind_of_transparency_is_a_mask():
    palette, colour, grey = (suite(name).mask for name in ("tbbn3p08", "tbrn2c08", "tbwn0g16"))
    assert 0.3 < (palette == 0).mean() < 0.6
    assert max((palette != colour).mean(), (palette != grey).mean()) < 0.005
    for name in "basn4a08", "basn6a08":
        assert np.abs(suite(name).mask - np.linspace(0, 255, 32)).max() <= 1
    assert np.abs(suite("basn4a16").mask.astype(int) - suite("basn6a16").mask).max() <= 1


P3_TO_SRGB = np.linalg.solve(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]],
    [[0.4866, 0.2657, 0.1982], [0.2290, 0.6917, 0.0793], [0, 0.0451, 1.0439]],
)


@pytest.mark.parametrize("name", ["display_p3.jpg", "pug.heic"])
def test_display_p3_becomes_srgb(name):
    found = read_picture(path := real_input(f"pictures/{name}")).rgb[::7, ::7]
    stored = np.asarray(ImageOps.exif_transpose(Image.open(path)))[::7, ::7]
    expected = oracle.to_levels(oracle.to_linear(stored) @ P3_TO_SRGB.T)
    assert np.percentile(np.abs(found - expected), 99.9) < 2 < np.abs(stored - expected).max()


def test_hdr_is_shown_at_its_own_brightness_and_rolls_off():
    path = real_input("pictures/hdr_10bit_p3pq.avif")
    root = (pixels_of(path) / 255) ** (1 / 78.84375)
    nits = 1e4 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (
        1 / 0.1593017578
    )
    light, found = nits / 203 @ P3_TO_SRGB.T, read_picture(path).rgb
    dim = light.max(axis=2) < 0.6
    assert dim.mean() > 0.5
    assert np.percentile(np.abs(found - oracle.to_levels(light))[dim], 99.9) < 1
    assert (found == 255).mean() < 1e-3


@pytest.mark.parametrize(
    ("tag", "stored", "shown"),
    [
        (chunk(b"cICP", bytes([12, 13, 0, 1])), (200, 100, 50), (215, 93, 31)),
        (chunk(b"cICP", bytes([9, 18, 0, 1])), (128, 128, 128), (137, 137, 137)),
        (chunk(b"gAMA", struct.pack(">I", 45455)), (9, 100, 50), (9, 100, 50)),
    ],
    ids=["P3", "HLG", "2.2"],
)
def test_coding_tags(tag, stored, shown):
    data = save_picture("a.png", np.uint8([[stored]])).read_bytes()
    Path("a.png").write_bytes(data[:33] + tag + data[33:])
    assert read_picture(Path("a.png")).rgb[0, 0] == pytest.approx(shown, abs=1)


@pytest.mark.parametrize(
    ("name", "mode", "options", "error"),
    [
        ("a.JPG", "CMYK", {"quality": 98}, 2),
        ("a.jpeg", "RGB", {"progressive": True, "quality": 98, "subsampling": 0}, 2),
        ("jpeg.png", "RGB", {"format": "JPEG", "quality": 98, "subsampling": 0}, 2),
        ("no extension", "RGB", {"format": "PNG"}, 0),
        (
            "a.png",
            "RGB",
            {"icc_profile": ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()},
            0,
        ),
        ("a.png", "RGB", {"icc_profile": b"junk"}, 0),
        ("a.webp", "RGB", {"lossless": True}, 0),
        ("a.avif", "RGB", {"quality": 100, "subsampling": "4:4:4", "speed": 10}, 1),
        ("a.tif", "CMYK", {}, 0),
        ("a.bmp", "RGB", {}, 0),
    ],
)
def test_other_containers_give_the_same_picture(name, mode, options, error):
    rgb = pixels_of(PHOTO)[200:264, 300:396]
    Image.fromarray(rgb).convert(mode).save(name, **options)
    assert np.abs(read_picture(Path(name)).rgb.astype(int) - rgb).mean() <= error


def test_masks_of_every_kind():
    rgb, mask, _ = figure((90, 120))
    save_picture("a.png", rgb)
    save_picture("bit.png", mask > 0), save_picture("labels.png", mask // 255)
    save_picture("deep.png", mask.astype(np.uint16) * 257), save_picture("negative.png", 255 - mask)
    np.save("bool.npy", mask[None] > 0), np.save("soft.npy", mask / 255 * 0.4)
    for name in "bit.png", "labels.png", "deep.png", "bool.npy":
        assert np.array_equal(read_picture(Path("a.png"), mask=Path(name)).mask, mask)
    assert np.array_equal(
        read_picture(Path("a.png"), mask=Path("soft.npy")).mask, mask // 255 * 102
    )
    inverted = read_picture(
        Path("a.png"), None, Path("negative.png"), PictureOptions(invert_mask=True)
    )
    assert np.array_equal(inverted.mask, mask)


def test_a_mask_is_cut_from_depth(cli):
    rgb, mask, _ = figure((90, 120))
    np.save("depth.npy", mask / 255 + np.linspace(0, 0.3, 90)[:, None])
    for part in "auto", 0.5:
        found = read_picture(
            save_picture("a.png", rgb), Path("depth.npy"), None, PictureOptions(keep_near=part)
        )
        assert np.array_equal(found.mask, mask)
    u, v = lightstudio.trace("a.png", depth="depth.npy", keep_near="auto", points=500).uv.T
    assert mask[(v * 90).astype(int), (u * 120).astype(int)].all()
    assert "needs a depth map" in cli("trace", "a.png", "--keep-near", "auto")[1]
    assert "a share up to 1" in cli("trace", "a.png", "--keep-near", "50")[1]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "is empty"),
        (b"II*\0\x10\0\0\0CR\2\0", "raw file"),
        (b"\0\0\0\x18ftypcrx \0\0\0\1", "raw file"),
        (b"FUJIFILMCCD-RAW 0201", "raw file"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n%%EndComments\n", "not a picture"),
        (
            b"\x89PNG\r\n\x1a\n"
            + chunk(b"IHDR", struct.pack(">IIBBBBB", 20000, 15001, 8, 2, 0, 0, 0))
            + chunk(b"IDAT", b""),
            "over 300 megapixels",
        ),
    ],
    ids=["empty", "CR2", "CR3", "RAF", "pointer", "program", "huge"],
)
def test_what_is_no_usable_picture_says_what_it_is(data, words):
    Path("a.png").write_bytes(data)
    with pytest.raises(InputError, match=f"^a.png: .*{words}"):
        read_picture(Path("a.png"))


def test_a_200_megapixel_picture_opens():
    Image.new("1", (16320, 12240)).save("large.png")
    with open_header(Path("large.png")) as image:
        assert image.size == (16320, 12240)


def test_heic_without_its_decoder_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    Path("a.jpg").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    with pytest.raises(InputError, match="pip install 'pillow-heif"):
        read_picture(Path("a.jpg"))


@pytest.mark.parametrize("mode", ["L", "RGBA", "CMYK"])
def test_an_uncompressed_tiff_on_its_side(mode):
    upright, exif = Image.fromarray(figure((90, 120))[0]).convert(mode), Image.Exif()
    exif[274] = 6
    upright.rotate(90, expand=True).save("a.tif", exif=exif)
    assert np.array_equal(read_picture(Path("a.tif")).rgb, upright.convert("RGB"))


@pytest.mark.parametrize("orientation", [3, 6])
def test_a_stored_map_follows_a_turned_heic(orientation):
    pillow_heif.register_heif_opener()
    rgb, _, depth = figure((96, 128))
    save_picture("depth.png", STORED[orientation](depth))
    assert np.array_equal(
        read_picture(save_tagged("a.heic", rgb, orientation), Path("depth.png")).depth, depth
    )


def test_labels_are_kept_whole_and_invert_whole():
    rgb, mask, _ = figure((90, 120))
    save_picture("a.png", rgb), save_picture("two.png", mask // 127)
    save_picture("red.png", mask[..., None] // 255 * np.uint8([128, 0, 0]))
    save_picture("deep.png", (mask > 0).astype(np.uint16)), np.save("over.npy", mask / 240 - 0.03)
    for name in "two.png", "red.png", "deep.png", "over.npy":
        for invert in False, True:
            found = read_picture(
                Path("a.png"), None, Path(name), PictureOptions(invert_mask=invert)
            )
            assert np.array_equal(found.mask, 255 - mask if invert else mask)


def test_a_mask_that_is_both_painted_and_transparent_is_refused():
    rgb, mask, _ = figure((90, 120))
    save_picture("mask.png", np.dstack([mask, np.pad(np.full((88, 118), 255, np.uint8), 1)]))
    with pytest.raises(InputError, match=r"^mask.png: either its alpha or.*flatten it"):
        read_picture(save_picture("a.png", rgb), mask=Path("mask.png"))


JPEGS = {
    "baseline": {},
    "progressive": {"progressive": True},
    "restarts": {"restart_marker_rows": 1},
}


@pytest.mark.parametrize("kind", JPEGS)
@pytest.mark.parametrize("trailer", [b"", b"\0" * 900, b"\0\0\1\x0aImage_UTC\xff\x23\xff\xdaSEFT"])
def test_a_jpeg_that_lacks_only_its_end_marker_is_read(kind, trailer):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(pixels_of(PHOTO)[200:264, 300:396]).save("a.jpg", exif=exif, **JPEGS[kind])
    Path("b.jpg").write_bytes(Path("a.jpg").read_bytes()[:-2] + trailer)
    assert read_picture(Path("b.jpg")).digest() == read_picture(Path("a.jpg")).digest()


@pytest.mark.parametrize("kind", JPEGS)
def test_a_truncated_jpeg_is_refused_wherever_it_ends(kind):
    Image.fromarray(pixels_of(PHOTO)[200:264, 300:396]).save("a.jpg", **JPEGS[kind])
    data = Path("a.jpg").read_bytes()
    markers = [found.start() for found in re.finditer(rb"\xff[\xc4\xd0-\xda]", data[:-2])]
    for end in *markers[1:][-8:], *range(len(data) - 6, 700, -97):
        for padding in b"", bytes(len(data) - end):
            Path("b.jpg").write_bytes(data[:end] + padding)
            with pytest.raises(InputError, match=r"^b.jpg: .*(damaged|not a picture)"):
                read_picture(Path("b.jpg"))


@pytest.mark.parametrize(
    "name",
    [
        *["cmyk.jpg", "progressive_big_icc.jpg", "lossy.webp", "alpha.webp", "kodim03.avif"],
        *["photos/flower.jpg", "photos/bridge.jpg", "photos/glass_ball.jpg"],
    ],
)
def test_real_pictures_agree_with_another_decoder(name):
    picture = read_picture(path := real_input(f"pictures/{name}"))
    output = "-sws_flags accurate_rnd+full_chroma_int -frames:v 1 -pix_fmt rgba -f rawvideo -"
    data = subprocess.check_output([find_ffmpeg(), "-v", "quiet", "-i", path, *output.split()])
    expected = Image.frombytes("RGBA", picture.rgb.shape[1::-1], data)
    if name == "progressive_big_icc.jpg":
        with Image.open(path) as image:
            profile = io.BytesIO(image.info["icc_profile"])
        expected = ImageCms.profileToProfile(expected, profile, ImageCms.createProfile("sRGB"))
    rgba = np.asarray(expected, int)
    assert np.abs(rgba[..., :3] - picture.rgb).mean() < 1.5
    assert (rgba[..., 3] == (255 if picture.mask is None else picture.mask)).all()


def test_alpha_is_the_default_mask_and_a_mask_may_have_any_resolution():
    alpha = np.tile(np.uint8([0, 255]).repeat(32), (48, 1))
    save_picture("cut.png", np.dstack([pixels_of(noise_picture()), alpha]))
    assert np.array_equal(read_picture(Path("cut.png")).mask, alpha)
    mask = save_picture("mask.png", alpha[::4, ::4])
    assert np.array_equal(read_picture(Path("noise.png"), mask=mask).mask, alpha)


def test_16_bit_grey_is_scaled_and_not_clipped():
    rgb = read_picture(save_picture("deep.png", RAMP.astype(np.uint16))).rgb
    assert np.array_equal(rgb[..., 1], np.rint(RAMP / 257))


@pytest.mark.parametrize("orientation", [2, 3, 4, 6, 8])
def test_photos_are_turned_upright(orientation):
    upright, turned = (
        read_picture(real_input(f"pictures/orientation/Portrait_{n}.jpg")).rgb.astype(int)
        for n in (1, orientation)
    )
    assert np.abs(upright - turned).mean() < 3


@pytest.mark.parametrize(
    ("role", "name", "words"),
    [
        ("path", "gone.png", "No such file"),
        ("path", "text.png", "not a picture"),
        ("path", "cut.png", "damaged"),
        ("mask", "black.png", "mask is empty"),
        ("mask", "tall.png", "not the shape"),
        ("depth", "tall.png", "not the shape"),
        ("depth", "noise.png", "in colour"),
        ("depth", "gone.npy", "No such file"),
        ("depth", "pickle.npy", "not a whole NumPy array"),
        ("depth", "two.npz", "2 arrays"),
        ("depth", "nan.npy", "no finite value"),
        ("depth", "cube.npy", "one number per pixel"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(role, name, words):
    Path("text.png").write_text("words")
    Path("cut.png").write_bytes(noise_picture().read_bytes()[:900])
    save_picture("black.png", np.zeros((48, 64), np.uint8))
    save_picture("tall.png", RAMP.T.astype(np.uint16))
    np.save("pickle.npy", np.array([{}], object))
    np.savez("two.npz", RAMP, RAMP)
    np.save("nan.npy", RAMP * np.nan)
    np.save("cube.npy", np.zeros((48, 64, 5)))
    with pytest.raises(InputError, match=f"^{name}: .*{words}"):
        read_picture(**{"path": Path("noise.png"), role: Path(name)})


@pytest.mark.parametrize(
    ("picture", "depth"),
    [
        ("depth/moon/photo.jpg", "depth/moon/depth.npy"),
        ("pictures/photos/bridge.jpg", None),
        ("pictures/photos/flower.jpg", None),
        ("pictures/photos/glass_ball.jpg", None),
    ],
)
def test_real_photos_are_well_exposed_with_no_settings(picture, depth):
    depth_key = f"depth = '{real_input(depth)}'" if depth else ""
    score = write_score(f"[[shot]]\nsource = '{real_input(picture)}'\n{depth_key}")
    brightest = lightstudio.load(score, size="720p", draft=True).frame(75).max(2)
    assert np.percentile(brightest, 99) > 190
    assert np.mean(brightest >= 254) < 0.01


def test_a_float_picture_may_pass_white():
    picture = save_picture("float.tif", np.float32([[0.2, 1.01]]))
    assert read_picture(picture).rgb[0, :, 0].tolist() == [51, 255]


def test_a_trace_of_transparency_does_not_cancel_a_painted_mask():
    painted = np.tile(np.uint8([0, 255]).repeat(32), (48, 1))
    mask = save_picture("mask.png", np.dstack([painted, np.full_like(painted, 254)]))
    assert np.array_equal(read_picture(noise_picture(), mask=mask).mask, painted)


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp", "tif", "avif"])
def test_a_corrupted_picture_reads_or_says_so(suffix):
    whole, random = noise_picture(f"noise.{suffix}").read_bytes(), np.random.default_rng(0)
    refusals = set()
    for start in random.integers(0, min(len(whole), 600), 40):
        Path("bad").write_bytes(whole[:start] + random.bytes(200) + whole[start + 200 : -50])
        try:
            read_picture(Path("bad"))
        except InputError as error:
            refusals.add(str(error).split(":")[0])
    assert refusals == {"bad"}
