"""Renders the pictures in docs/: a strip for each transition, move and effect, and the films."""

import tempfile
from pathlib import Path

from PIL import Image

import lightstudio
from lightstudio.score.moves import MOVES
from lightstudio.score.transitions import TRANSITIONS

ROOT = Path(__file__).resolve().parents[1]
SAMPLES, GALLERY = ROOT / "scores" / "samples", ROOT / "docs" / "gallery"
BIKE = f"source = '{SAMPLES}/motorcycle.png'\ndepth = '{SAMPLES}/motorcycle-disparity.npz'"
GAP = 4
EFFECTS = {
    "trail": ("text = 'Encore'\npoints = 9000\nexit = 'disperse'\n[film]\nshutter = 360", 3.9, ""),
    "streak": (BIKE, 2, ""),
    "fringe": (f"{BIKE}\nlook.style = 'photo'", 2, "amount = 2"),
    "grain": (
        f"source = '{SAMPLES}/coffee.png'\nlook.style = 'photo'",
        2,
        "amount = 1.5, size = 2.5",
    ),
}


def frames(score: Path, times: list[float], width: int) -> list[Image.Image]:
    film = lightstudio.load(score, allow_code=True)
    size = width, width * film.size[1] // film.size[0]
    pictures = (Image.fromarray(film.frame(film.frame_at(time))) for time in times)
    return [picture.resize(size, Image.Resampling.LANCZOS) for picture in pictures]


def save(name: str, *rows: list[Image.Image]) -> None:
    width = sum(picture.width + GAP for picture in rows[0]) - GAP
    sheet = Image.new("RGB", (width, sum(row[0].height + GAP for row in rows) - GAP), "#2a2c33")
    top = 0
    for row in rows:
        for column, picture in enumerate(row):
            sheet.paste(picture, (column * (picture.width + GAP), top))
        top += row[0].height + GAP
    sheet.save(GALLERY / f"{name}.jpg", quality=82, optimize=True)


def main() -> None:
    GALLERY.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        score = Path(folder, "gallery.toml")
        for name in TRANSITIONS:
            length = "" if name == "cut" else ", duration = 2"
            transition = f"transition = {{ type = '{name}'{length} }}"
            score.write_text(f"[[shot]]\n{BIKE}\n[[shot]]\ntext = 'Encore'\n{transition}")
            times = {"cut": [4.9, 4.97, 5], "disperse": [5.6, 5.9, 6.45], "gather": [5.5, 6, 6.3]}
            save(name, frames(score, times.get(name, [5.7, 6, 6.35]), 440))
        for name in MOVES:
            score.write_text(f"[[shot]]\n{BIKE}\ncamera = {{ move = '{name}', amount = 2 }}")
            save(name, frames(score, [0, 1.6, 3.4] if name == "circle" else [0, 2.5, 5], 440))
        for name, (shot, time, inputs) in EFFECTS.items():
            effect = f"[[effect]]\nuse = '{name}'\ninputs = {{ {inputs} }}"
            row = []
            for text in shot, f"{shot}\n{effect}":
                score.write_text(f"[[shot]]\n{text}")
                row += frames(score, [time], 662)
            save(name, row)
        kernel = f"kernel = '{ROOT}/scores/effects/scanlines.cu'\ninputs.depth = 0.76"
        score.write_text(f"[[shot]]\ntext = 'On air'\n[[effect]]\n{kernel}")
        save("scanlines", frames(score, [4], 880))
        tree = f"[[shot]]\nsource = '{SAMPLES}/blossom.spz'\n"
        score.write_text(
            f"film.size = '1:1'\n{tree}{tree}look.style = 'light'\ntransition = 'disperse'"
        )
        save("capture", frames(score, [0.3, 5.95, 9], 532))
    showcase = ROOT / "scores" / "showcase.toml"
    save("showcase", frames(showcase, [8.45], 1604), frames(showcase, [1.1, 6.3, 14.3, 17.2], 398))
    save("hero", frames(ROOT / "scores" / "hero.toml", [2.6], 1328))
    save("music", frames(ROOT / "scores" / "music.toml", [2, 7.2, 12.7], 440))


if __name__ == "__main__":
    main()
