"""Renders docs/pictures/ from the scores in the tutorial and the recipes."""

import re
import tempfile
from pathlib import Path

from PIL import Image

import lightstudio

ROOT = Path(__file__).resolve().parents[1]
DOCS, WIDTH, GAP = ROOT / "docs", 1328, 4
WHITE_STING = (ROOT / "scores" / "sting_on_white.toml").read_text()
INK = """film.background = "#faf6ee"
[[shot]]
source = "samples/motorcycle.png"
depth = "samples/motorcycle-disparity.npz"
[[shot]]
text = "Ink"
transition = "gather"
[[shot]]
source = "samples/logo.svg"
exit = { type = "disperse", scale = 0.6 }
"""
STYLES = """[[shot]]
source = "samples/coffee.png"
[[shot]]
source = "samples/motorcycle.png"
depth = "samples/motorcycle-disparity.npz"
[[shot]]
source = "samples/motorcycle.png"
depth = "samples/motorcycle-disparity.npz"
look.style = "photo"
fit = "cover"
camera.move = "orbit"
"""
# For each page: the columns, and each frame's time with a line to add to the page's score, or with
# a whole score of its own.
PAGES = {
    "tutorial": (2, [(1.3, ""), (4.5, ""), (7.6, ""), (11.8, "")]),
    "recipes/looping-clip": (3, [(0, ""), (1.5, ""), (3.5, "")]),
    "recipes/lyric-video": (3, [(time, "") for time in (4.6, 8.05, 10.85, 17.2, 21.2, 25.6)]),
    "recipes/music-video": (3, [(2.6, ""), (8.2, ""), (12.5, "")]),
    "recipes/title-sequence": (2, [(1.3, ""), (6.5, ""), (11, ""), (13.45, "")]),
    "recipes/turntable": (3, [(0, ""), (6.5, ""), (1, "look.style = 'light'")]),
    "recipes/turntable-master": (2, [(1, ""), (4.5, "")]),
    "recipes/words-over-pictures": (2, [(1.2, ""), (2.8, ""), (6.6, ""), (9, "")]),
    "recipes/logo-sting": (3, [(time, on) for on in ("", WHITE_STING) for time in (1.4, 4.3, 6.8)]),
    "reference/look": (3, [(time, INK) for time in (3, 6.3, 13.8)]),
    "reference/pictures": (3, [(time, STYLES) for time in (2.5, 7.5, 14.9)]),
    "recipes/web-hero": (1, [(2, "")]),
    "recipes/transparent-clip": (3, [(0.95, ""), (3, ""), (4.7, "")]),
}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "samples").symlink_to(ROOT / "scores" / "samples")
        for page, (columns, moments) in PAGES.items():
            text = (DOCS / f"{page}.md").read_text()
            (folder / "lyrics.lrc").write_text("\n".join(re.findall(r"^\[\d\d:.*", text, re.M)))
            score = max(re.findall(r"```toml\n(.*?)```", text, re.S), key=len)
            tiles = []
            for time, line in moments:
                (folder / "film.toml").write_text(line if "[[shot]]" in line else score + line)
                film = lightstudio.load(folder / "film.toml", transparent="transparent" in page)
                frame = Image.fromarray(film.frame(film.frame_at(time))).convert("RGBA")
                tile = Image.alpha_composite(Image.new("RGBA", frame.size, "#1b2f4d"), frame)
                tile.thumbnail(((WIDTH + GAP) // columns - GAP, WIDTH), Image.Resampling.LANCZOS)
                tiles.append(tile)
            width, height = (side + GAP for side in tiles[0].size)
            size = columns * width - GAP, len(tiles) // columns * height - GAP
            sheet = Image.new("RGB", size, "#2a2c33")
            for index, tile in enumerate(tiles):
                sheet.paste(tile, (index % columns * width, index // columns * height))
            sheet.save(DOCS / "pictures" / f"{Path(page).name}.jpg", quality=82, optimize=True)


if __name__ == "__main__":
    main()
