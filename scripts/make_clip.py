"""Writes the sample clip: a sailing boat at sunset, on waves that loop."""

import subprocess
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from lightstudio.formats.ffmpeg import find_ffmpeg

OUTPUT = Path(__file__).resolve().parents[1] / "scores" / "samples" / "sea.mp4"
WIDTH, HEIGHT, FRAMES, FPS, WAVES = 960, 540, 100, 25, 28
HORIZON, SUN, BOAT = 0.52, (0.16, 0.1), (-0.13, -0.07)  # in frame heights; the last two from it
SKY = {
    0: (1, 0.36, 0.08),
    0.07: (0.8, 0.2, 0.12),
    0.2: (0.22, 0.08, 0.22),
    0.55: (0.02, 0.04, 0.16),
}
# Outlines of the hull, the mainsail and the jib, and their light.
PARTS = [
    ([(-0.11, 0.022), (0.125, 0.03), (0.085, -0.004), (-0.095, -0.004)], (0.05, 0.015, 0.02)),
    ([(0, 0.4), (-0.05, 0.27), (-0.09, 0.15), (-0.112, 0.05), (0, 0.042)], (0.95, 0.62, 0.4)),
    ([(0.008, 0.36), (0.075, 0.2), (0.122, 0.04), (0.016, 0.05), (0.024, 0.2)], (1, 0.8, 0.5)),
]


def sky(x, up):
    colour = np.stack(
        [np.interp(up, list(SKY), part) for part in zip(*SKY.values(), strict=True)], -1
    )
    away = np.hypot(x - SUN[0], up - SUN[1])[..., None]
    disc = np.clip((0.055 - away) / 0.003, 0, 1)
    return colour / (1 + 2 * away) + (1, 0.5, 0.12) * (0.5 * np.exp(-9 * away) + 5 * disc)


def slopes(x, distance, turn):
    """Each wave turns a whole number of times in the clip."""
    random, across, along = np.random.default_rng(2), 0, 0
    for number in range(WAVES):
        k, heading = 2.2 * 1.14**number, random.normal(0, 0.6)
        phase = k * distance * (x * np.sin(heading) + np.cos(heading)) + random.uniform(0, 7)
        phase += turn * round(np.sqrt(k) / 2)
        # A wave that is finer than a pixel is left out.
        height = 0.04 * np.cos(phase) * np.exp(-np.square(k * distance * distance / HEIGHT))
        across, along = across + height * np.sin(heading), along + height * np.cos(heading)
    return across, along


def boat(turn):
    """Its light and its alpha."""
    image, roll = Image.new("RGBA", (3 * WIDTH, 3 * HEIGHT)), 0.05 * np.sin(turn) - 0.03
    for outline, light in PARTS:
        x, y = np.transpose(outline)
        x, y = x + roll * y + BOAT[0], y - roll * x + BOAT[1] + 0.004 * np.sin(2 * turn)
        places = 3 * np.stack([WIDTH / 2 + HEIGHT * x, HEIGHT * (HORIZON - y)], 1)
        ImageDraw.Draw(image).polygon(list(places.flat), tuple(round(255 * n) for n in light))
    return np.asarray(image.reduce(3)) / 255


def frame(turn):
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    x, up = (columns + 0.5 - WIDTH / 2) / HEIGHT, HORIZON - (rows + 0.5) / HEIGHT
    light, sea, shape = sky(x, up), np.s_[round(HORIZON * HEIGHT) :], boat(turn)
    down = np.maximum(-up[sea], 1e-3)
    across, along = slopes(x[sea], 1 / down, turn)
    mirrored = sky(x[sea] + across * (0.2 + down), np.abs(0.6 * down + 0.1 + 1.3 * along))
    share = np.clip(0.75 - 0.7 * down - 1.6 * along, 0.1, 1)[..., None]
    light[sea] = mirrored * share + np.multiply((0.004, 0.035, 0.09), 1 - share)
    waterline = (HORIZON - BOAT[1]) * HEIGHT
    row = (2 * waterline - rows[sea] + 150 * along).astype(int).clip(0, HEIGHT - 1)
    image = shape[row, (columns[sea] + 220 * across).astype(int).clip(0, WIDTH - 1)]
    light[sea] += (
        (0.5 * image[..., :3] - light[sea])
        * image[..., 3:]
        * 0.7
        * (rows[sea] > waterline)[..., None]
    )
    shading = 0.75 + 2 * (x[..., None] - BOAT[0]) + 0.08 * np.sin(90 * up + 9 * x)[..., None]
    light += (shape[..., :3] * shading - light) * shape[..., 3:]
    return np.rint(255 * (1 - np.exp(-1.5 * light.clip(0))) ** (1 / 2.2)).astype(np.uint8)


def main():
    source = f"-v error -y -f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r {FPS} -i -"
    colour = "scale=out_color_matrix=bt709,format=yuv420p,setparams=colorspace=bt709"
    output = f"-vf {colour} -c:v libx264 -preset slow -crf 27 -g {FPS} -bitexact"
    frames = b"".join(frame(2 * np.pi * n / FRAMES).tobytes() for n in range(FRAMES))
    subprocess.run([find_ffmpeg(), *f"{source} {output}".split(), OUTPUT], input=frames, check=True)


if __name__ == "__main__":
    main()
