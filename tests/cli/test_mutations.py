"""Damaged inputs end in a result or a clear error. The seeds are fixed."""

import os
import random
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image
from support.helpers import ROOT, SAMPLES, noise_picture, save_picture

import lightstudio
from lightstudio import InputError
from lightstudio.formats import traced
from lightstudio.formats.pictures.picture import PictureOptions, read_picture
from lightstudio.loading import load_timeline
from lightstudio.render.renderer import Renderer

CASES = int(os.environ.get("LIGHTSTUDIO_MUTATIONS", "40"))
RAMP = np.add.outer(np.arange(48), np.arange(64))
VALUES = [
    *["0", "-1", "1", "1e-300", "1e9", "-1e9", "0.999", "10", "nan", "true", "[]", "{}", "[[]]"],
    *['""', '"x"', '"bar 2"', '"9 bars"', '"1f"', '"far"', '"left"', '"morph"', '"cut"', '"#fff"'],
    *["[0, 0]", "[0, 0, 0]", "[1e9, -1e9, 1e-9]", "[{}]", "1979-05-27", "00:00:01", '"\\u0000"'],
    *["{ from = 0, to = 1, ease = 'in-out-back' }", "{ keys = [{ at = 0, value = 1 }] }"],
    *[f'"{"9" * 5000}"', "9" * 400, '"hold"', '"cubic-bezier(0, 100, 1, -100)"'],
]


def damaged(data, chance):
    start = chance.randrange(min(len(data), chance.choice([60, 400, 10**6])))
    noise = chance.choice([chance.randbytes(chance.choice([1, 1, 4])), b"\xff\xff", b"\0", b"9"])
    return chance.choice([data[:start], *[data[:start] + noise + data[start + len(noise) :]] * 4])


def tagged(name):
    exif = Image.Exif()
    exif[274] = 3
    Image.open(noise_picture()).save(name, exif=exif)


FILES = {
    **dict.fromkeys(["a.png", "a.jpg", "a.webp", "a.tif", "a.avif"], tagged),
    **dict.fromkeys(["a.gif", "a.bmp"], noise_picture),
    "a.heic": lambda name: pillow_heif.from_pillow(Image.open(noise_picture())).save(name),
    "deep.png": lambda name: save_picture(name, RAMP.astype(np.uint16)),
    "float.tif": lambda name: save_picture(name, RAMP.astype(np.float32)),
    "a.pfm": lambda name: save_picture(name, RAMP.astype(np.float32)),
    "a.npy": lambda name: np.save(name, RAMP.astype(np.float32)),
    "a.npz": lambda name: np.savez_compressed(name, np.eye(3), RAMP),
}


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_in_any_role(name):
    FILES[name](name)
    whole, chance, good, bad = (
        Path(name).read_bytes(),
        random.Random(name),
        noise_picture(),
        Path(name),
    )
    outcomes = set()
    for _ in range(CASES):
        bad.write_bytes(damaged(whole, chance))
        for files in (bad, None, None), (good, bad, None), (good, None, bad):
            try:
                picture = read_picture(*files, PictureOptions(invert_depth=chance.random() < 0.5))
                outcomes.add(picture.rgb.dtype.name)
            except InputError as error:
                outcomes.add(str(error).split(":")[0])
    assert {name} <= outcomes <= {"uint8", name}


def test_a_damaged_traced_file():
    whole, chance, outcomes = (
        traced.encode(lightstudio.trace(noise_picture(), points=30)),
        random.Random(1),
        set(),
    )
    for _ in range(CASES):
        Path("a.ply").write_bytes(damaged(whole, chance))
        try:
            outcomes.add(lightstudio.load("a.ply", size="32x18", device="cpu").frame(9).shape)
        except InputError as error:
            outcomes.add(Path(str(error).split(":")[0]).name)
    assert outcomes == {(18, 32, 3), "a.ply"}


def mutated(text, chance):
    if chance.random() < 0.25:
        place = chance.randrange(len(text))
        return text[:place] + chance.choice(["", *"[]{}=,.\"'\\#\n\u201c"]) + text[place + 1 :]
    values = list(re.finditer(r'(?<== )("[^"]*"|\[[^\[\]{}]*\]|[\w.-]+)', text))
    value = chance.choice(values[1:])  # the first is the frame's size
    return text[: value.start()] + chance.choice(VALUES) + text[value.end() :]


@pytest.mark.parametrize("score", sorted(ROOT.glob("scores/features/*.toml")), ids=lambda p: p.stem)
def test_a_mutated_score_renders_or_says_why_not(cpu, score):
    Path("samples").mkdir()
    for file in SAMPLES.iterdir():
        Path("samples", file.name).symlink_to(file)
    for name in "subtitles.srt", "lyrics.lrc":
        Path(name).symlink_to(score.with_name(name))
    # Traced files spare every case the tracing, but only a picture takes a relief.
    lightstudio.save_points(lightstudio.trace(noise_picture(), points=300, device="cpu"), "a.ply")
    np.save("ramp.npy", RAMP.astype(np.float32))
    picture = f'source = "{save_picture("a.png", RAMP.astype(np.uint8))}"\ndepth = "ramp.npy"'
    text = score.read_text()
    source = f"{picture}\npoints = 300" if "relief" in text else 'source = "a.ply"'
    text = re.sub(r"source = .*\n(depth = .*\n)?points = .*", source, text)
    text, chance, renderer, outcomes = (
        text.replace("../", ""),
        random.Random(score.stem),
        Renderer(cpu),
        set(),
    )
    for _ in range(CASES):
        Path("film.toml").write_text(mutated(text, chance))
        try:
            film = load_timeline(Path("film.toml"))
            for number in chance.randrange(film.frame_count), film.frame_count - 1:
                outcomes.add(renderer.rgb(replace(film.describe(number), size=(48, 27))).shape)
        except InputError as error:
            outcomes.add(str(error).split(":")[0])
    assert outcomes == {(27, 48, 3), "film.toml"}
