"""OpenEXR frames: what they hold, how they become the PNG, and what they may replace."""

import hashlib
import json
import re
import shutil
from fractions import Fraction
from pathlib import Path

import numpy as np
import OpenEXR
import pytest
from support.artwork import CRIMSON, save_svg
from support.helpers import (
    BIKE,
    BLOSSOM,
    COFFEE,
    ROOT,
    SAMPLES,
    contents_here,
    pixels_of,
    small_score,
    write_score,
)
from support.oracle import to_linear

import lightstudio
from lightstudio.encode.marks import is_ours

pytestmark = pytest.mark.usefixtures("kept_traces")
CHANNELS = "R", "G", "B", "A", "light.R", "light.G", "light.B", "surface.A", "Z"
LIGHT = f"[[shot]]\n{BIKE}\npoints = 20000\nlook.exposure = 1\n"
PHOTO = f"[[shot]]\n{COFFEE}\npoints = 20000\nlook.style = 'photo'\n"
LAYERS = (
    "[[layer]]\ntext = 'Night'\npoints = 5000\nshadow = 0.8\n"
    f"[[layer]]\nsource = {json.dumps(str(SAMPLES / 'logo.svg'))}\npoints = 2000\n"
    "position = 'top-right'\nscale = 0.3\nopacity = 0.7\n"
)
TITLE = "[[text]]\ntext = 'Title'\nsize = 0.4\nfade = 0\ncolor = '#ffc040'\nopacity = 0.8\n"
FILMS = {
    "light on black": f"background = '#000'\n{LIGHT}",
    "light on a colour": f"background = '#305078'\n{LIGHT}",
    "photo": PHOTO,
    "capture": f"[[shot]]\n{BLOSSOM}",
    "ink": f"background = '#f4efe6'\n{LIGHT}",
    "layers": PHOTO + LAYERS,
    "titles": LIGHT + TITLE,
    "hdr effect": f"{LIGHT}{LAYERS}[[effect]]\nuse = 'trail'",
}


def channels_of(path):
    channels = OpenEXR.File(str(path), separate_channels=True).channels()
    return {name: channel.pixels for name, channel in channels.items()}


def by_the_manual():
    """The levels that its code makes of frame.exr."""
    [code] = re.findall(
        r"(?s)```python\n(.*?)```", (ROOT / "docs/reference/outputs.md").read_text()
    )
    exec(code, names := {})
    return names["levels"].astype(int)


@pytest.mark.parametrize("options", [[], ["--transparent"]], ids=str)
@pytest.mark.parametrize("film", FILMS)
def test_the_manuals_tone_curve_gives_the_png(cli, film, options):
    score = write_score(f"[film]\nsize = '161x90'\nfps = 4\n{FILMS[film]}")
    for name in "frame.exr", "frame.png":
        status, said = cli("still", score, "--at", 1, "-o", name, *options)
        assert (status, "leave out" in said) == (0, False), said
    png, alpha = pixels_of("frame.png"), channels_of("frame.exr")["A"].astype(float)
    assert png.std() > 10
    if options:
        unlit = sum(channels_of("frame.exr")[f"light.{name}"] for name in "RGB") == 0
        assert np.abs(255 * alpha - png[..., 3])[unlit].max(initial=0) <= 1
        png = np.rint(png[..., :3] * (png[..., 3:] / 255))
    else:
        assert (alpha == 1).all()
    assert np.abs(by_the_manual() - png).max() <= 1


def test_a_half_opaque_logo_has_half_the_alpha_and_half_its_linear_colour(cli):
    save_svg()
    logo = "source = 'logo.svg'\nfit = 'contain'\npoints = 500"
    empty = "text = 'a'\nlook.visible = 0\npoints = 100"
    score = write_score(
        f"[film]\nsize = '200x100'\n[[shot]]\n{empty}\n[[layer]]\n{logo}\nopacity = 0.5"
    )
    assert cli("still", score, "--transparent", "-o", "frame.exr")[0] == 0
    pixel = [channels_of("frame.exr")[name][20, 50] for name in "RGBA"]
    assert pixel == pytest.approx([*to_linear(np.array(CRIMSON)) / 2, 0.5], rel=0.005)


def test_the_library_reads_the_frames_and_highlights_go_above_1(cli):
    score = write_score(f"[film]\nsize = '161x90'\nfps = 29.97\n{LIGHT}")
    assert cli("render", score, "-o", "f/%05d.exr", "--frames", "7-8", "--hashes", "sums")[0] == 0
    header = OpenEXR.File("f/00008.exr", header_only=True).header().copy()
    assert header["framesPerSecond"] == Fraction(30000, 1001)
    assert header["compression"] == OpenEXR.ZIPS_COMPRESSION
    primaries = 0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329
    assert header["chromaticities"] == pytest.approx(primaries)
    channels, linear = channels_of("f/00008.exr"), lightstudio.load(score).linear(8)
    assert channels.keys() == linear.keys() == set(CHANNELS)
    for name, plane in channels.items():
        assert (plane.dtype, plane.shape) == (np.float16, (90, 161))
        assert np.array_equal(plane, linear[name])
    assert channels["R"].max() > 2
    assert 2 < np.median(channels["Z"][channels["Z"] > 0]) < 4
    digest = hashlib.sha256(b"".join(channels[one].astype("<f2").tobytes() for one in CHANNELS))
    assert Path("sums").read_text().splitlines()[1] == f"8 {digest.hexdigest()}"


def test_the_files_repeat_under_any_name(cli):
    for threads, pattern in enumerate(["a/%d.exr", "b é/%d.EXR"], 1):
        assert cli("render", small_score(), "-o", pattern, "--threads", threads)[0] == 0
    for number in range(10):
        assert Path(f"a/{number}.exr").read_bytes() == Path(f"b é/{number}.EXR").read_bytes()


def test_effects_after_the_tone_curve_are_left_out_with_a_note(cli):
    assert cli("render", small_score(), "-o", "plain/%d.exr")[0] == 0
    score = small_score(shot="[[effect]]\nuse = 'grain'\nat = 0.5")
    assert "leave out grain" in cli("render", score, "-o", "grain/%d.exr")[1]
    assert cli("diff", "plain", "grain")[0] == 0
    assert "leave out grain" in cli("still", score, "--at", 0.5, "-o", "a.exr")[1]
    assert cli("render", score, "-o", "early/%d.exr", "--to", 0.5, "--quiet") == (0, "")


def test_stale_frames_go_unless_someone_has_changed_them(cli):
    longer, shorter = (("render", small_score(), "-o", "f/%d.exr", "--fps", n) for n in (10, 4))
    assert cli(*longer)[0] == cli(*shorter)[0] == 0
    assert sorted(file.name for file in Path("f").iterdir()) == [f"{n}.exr" for n in range(4)]
    assert cli(*longer)[0] == 0
    # An editor keeps the header's attributes, and so the mark, but not its checksum.
    graded = OpenEXR.File("f/4.exr", separate_channels=True)
    graded.channels()["R"].pixels[0, 0] = 9
    graded.write("f/4.exr")
    assert b"lightstudio" in Path("f/4.exr").read_bytes()
    before = contents_here()
    status, said = cli(*shorter)
    assert (status, "4.exr would seem to be this film's next frame" in said) == (2, True)
    assert contents_here() == before


def test_the_mark_covers_the_header_and_the_pixels(cli):
    assert cli("render", small_score(), "-o", "%d.exr", "--frames", 0)[0] == 0
    data = (path := Path("0.exr")).read_bytes()
    assert (is_ours(path, "frame"), is_ours(path, "report")) == (True, False)
    for at in data.index(b"framesPerSecond"), data.index(b"lineOrder"), len(data) - 1:
        path.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        assert not is_ours(path, "frame")


def test_an_input_is_never_replaced(cli):
    assert cli("still", small_score(), "-o", "0.exr")[0] == 0
    shutil.copy("0.exr", "kept")
    for command in ("still", "-o", "0.exr"), ("render", "-o", "%d.exr"):
        status, said = cli(*command, "0.exr", "--size", "32x32")
        assert (status, "would overwrite an input" in said) == (2, True)
    assert Path("0.exr").read_bytes() == Path("kept").read_bytes()
