"""Small logos with known inks, as SVG and as rasters."""

import io
import math
from pathlib import Path

import numpy as np
import resvg_py
from PIL import Image

CRIMSON = 206, 30, 91
# A crimson badge that holds a black square and a white ring, then a black ring and a pale bar.
LOGO = (
    '<circle cx="50" cy="50" r="40.3" fill="#ce1e5b"/>'
    '<rect x="24.4" y="42.3" width="14" height="14"/>'
    '<circle cx="62" cy="50" r="11" fill="none" stroke="#fff" stroke-width="8"/>'
    '<circle cx="130" cy="50" r="20" fill="none" stroke="#000" stroke-width="12.5"/>'
    '<rect x="168.5" y="20.5" width="18" height="60" fill="#ffe9a8"/>'
)
# Places on the page, as rows and columns.
BADGE, SQUARE, LETTER, COUNTER = (20, 50), (49, 31), (50, 73), (50, 62)
RING, HOLE, BAR = (50, 110), (50, 130), (50, 177)


def svg_text(body=LOGO, page='width="200" height="100"'):
    return f'<svg xmlns="http://www.w3.org/2000/svg" {page}>{body}</svg>'


def save_svg(body=LOGO, page='width="200" height="100"', name="logo.svg"):
    Path(name).write_text(svg_text(body, page))
    return Path(name)


def by_resvg(body=LOGO, zoom=1, paper=None):
    png = resvg_py.svg_to_bytes(svg_text(body), zoom=zoom, background=paper, skip_system_fonts=True)
    return Image.open(io.BytesIO(png))


def save_raster(body=LOGO, paper=None, name="logo.png", zoom=1, **options):
    image = by_resvg(body, zoom, paper)
    (image.convert("RGB") if paper else image).save(name, **options)
    return Path(name)


def premultiplied_of(image):
    rgba = np.asarray(image.convert("RGBA")).astype(float)
    rgba[..., :3] *= rgba[..., 3:] / 255
    return np.rint(rgba).astype(int)


def whole(artwork, scale=1):
    width, height = (math.ceil(side * scale) for side in artwork.size)
    return artwork.draw(scale, 0, 0, width, height).astype(int)


def over(pixels, paper):
    return np.rint(pixels[..., :3] + (1 - pixels[..., 3:] / 255) * np.array(paper))
