"""The four shipped effects, against what each should do, and on both devices."""

import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, map_coordinates
from support.effect_rig import ShippedRig, noise, score_with
from support.helpers import BIKE, centre_of, frames_of, timeline_of

from lightstudio.native.device import VECTORS, CpuDevice
from lightstudio.score.shipped_effects import SHIPPED


def rig_of(device, name, inputs="", **options):
    return ShippedRig(device, f"[[effect]]\nuse = '{name}'\ninputs = {{ {inputs} }}", **options)


def flat(level, size=(48, 32), dtype=np.float32):
    return np.full((*size[::-1], 4), level, dtype)


@pytest.mark.parametrize("fps", [15, 30, 60])
def test_a_trail_decays_at_the_same_pace_at_any_frame_rate(device, fps):
    rig, flash = rig_of(device, "trail", "decay = 0.8", film=f"fps = {fps}"), noise(np.float32)
    assert np.array_equal(rig.run(flash), flash)
    for number in range(1, fps // 5 + 1):
        left = rig.run(flat(0), number)
    assert left == pytest.approx(np.maximum((flash + 1 / 256) * 0.8**6 - 1 / 256, 0), abs=2e-4)


@pytest.mark.parametrize(("decay", "fps"), [(0, 30), (0.3, 1), (0.85, 24), (0.98, 30), (0.9, 240)])
def test_a_trail_forgets_within_its_history(cpu, decay, fps):
    rig = rig_of(cpu, "trail", f"decay = {decay}", film=f"fps = {fps}", shot="duration = 20")
    history = SHIPPED["trail"].history({"decay": decay}, Fraction(fps))
    lit = [rig.run(flat(0 if n else 1e30), n).any() for n in range(history + 1)]
    assert 0.9 * history - 3 <= lit.index(False) <= history


def test_a_trail_leaves_a_steady_picture_alone_and_keeps_the_hue_of_bright_light(device):
    rig, picture = rig_of(device, "trail"), flat([40, 20, 10, 0])
    assert all(np.array_equal(rig.run(picture, number), picture) for number in range(3))
    red, green, blue, _ = rig.run(flat(0), 3)[0, 0]
    assert [green / red, blue / red] == pytest.approx([0.5, 0.25], abs=0.003)


def test_grain_is_new_in_each_frame_unbiased_and_absent_from_black(device):
    size = 640, 640
    rigs = [rig_of(device, "grain", f"amount = {amount}", size=size) for amount in (0, 1, 2)]
    grey = flat(110, size, np.uint8)
    none, once, twice = (rig.run(grey) - 110.0 for rig in rigs)
    later = rigs[1].run(grey, 1) - 110.0
    assert not none.any()
    assert not once[..., 3].any()
    assert abs(once.mean()) < 0.1
    assert twice[..., :3].std() == pytest.approx(2 * once[..., :3].std(), rel=0.02)
    assert 5 < once[..., :3].std() < 8
    assert abs(np.corrcoef(once[..., 1].ravel(), later[..., 1].ravel())[0, 1]) < 0.02
    assert not rigs[2].run(grey * 0).any()


def test_grain_is_grey_without_chroma_and_has_no_lattice_or_direction(device):
    size = 640, 640
    grey = flat(110, size, np.uint8)
    plain, coloured = (
        rig_of(device, "grain", f"size = 4, chroma = {chroma}", size=size).run(grey)[..., :3]
        - 110.0
        for chroma in (0, 1)
    )
    assert not np.ptp(plain, axis=2).any()
    # Each channel gains a noise of its own, as strong as the one that they share.
    assert np.cov(coloured.reshape(-1, 3).T) == pytest.approx(
        plain.var() * (1 + np.eye(3)), rel=0.06
    )
    spectrum = np.abs(np.fft.fft2(plain[..., 0])) ** 2
    likeness = np.fft.ifft2(spectrum).real / spectrum.mean()
    assert likeness[0, 2] == pytest.approx(likeness[2, 0], abs=0.02)
    assert np.abs(np.roll(likeness, (9, 9), (0, 1))[19:]).max() < 0.04


def scrambled(word):
    for shift, factor in (16, 0x7FEB352D), (15, 0x846CA68B):
        word = word % 2**32
        word = (word ^ word >> shift) * factor % 2**32
    return word ^ word >> 16


@pytest.mark.parametrize("size", [(333, 187), (700, 640)])
def test_grain_matches_a_float64_oracle(device, size):
    amount, side, chroma, seed, number = 2, 3 * min(size) / 640, 0.5, 7, 5
    picture, inputs = noise(size=size), f"amount = {amount}, size = 3, chroma = {chroma}"
    found = rig_of(device, "grain", inputs, size=size, film=f"seed = {seed}").run(picture, number)
    salt = scrambled(number * 0x9E3779B1 + scrambled(seed))
    y, x = np.mgrid[: size[1], : size[0]]
    column, across = np.divmod((0.866 * x + 0.5 * y) / side + salt / 2**32, 1)
    row, down = np.divmod((0.866 * y - 0.5 * x) / side + scrambled(salt) / 2**32, 1)
    noises, variance = np.zeros(picture.shape), 0
    for right, below in np.ndindex(2, 2):
        place = (column + right).astype(int) * 0x9E3779B1 + (row + below).astype(int) * 0x632BE5AB
        word = scrambled(salt + place).astype(np.uint32)
        weight = abs(1 - right - across) * abs(1 - below - down)
        evens = np.dstack([(word << 8 * byte).view(np.int32) for byte in range(4)]) / 2**32
        noises, variance = noises + weight[..., None] * evens, variance + weight**2
    mixing = 1 + chroma * np.array([[1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]])
    luma = picture[..., :3] @ [0.25, 0.65, 0.1] / 255
    strength = 15 * amount * min(side, 1) * (1.1 - luma) * np.sqrt(3 * luma / variance)
    wanted = np.clip(picture[..., :3] + noises @ mixing.T * strength[..., None], 0, 255)
    assert np.abs(found[..., :3] - wanted).max() < 0.52
    assert np.array_equal(found[..., 3], picture[..., 3])


def fringed(picture, amount, span):
    """In float64. Each `span` of pixels takes its shift down, and the slope of its shift across,
    from its middle, so a span of 1 is the lens itself."""
    height, width, _ = picture.shape
    row, column = np.mgrid[:height, :width]
    middle = column // span * span + (span - 1) / 2
    x, y = middle - (width - 1) / 2, row - (height - 1) / 2
    radius = np.maximum(np.hypot(x, y), 0.5)
    across, down = x * radius + (radius + x * x / radius) * (column - middle), y * radius
    scales = np.linspace(-1, 1, 6) * 0.018 * amount / np.hypot(width, height)
    green = [0, 1, 3, 3, 1, 0]
    weights = np.array([[3, 3, 2, 0, 0, 0], green, [0, 0, 0, 2, 3, 3], green]) / 8

    def channel(index):
        plane = picture[..., index].astype(float)
        places = ([row + down * scale, column + across * scale] for scale in scales)
        taps = [map_coordinates(plane, place, order=1, mode="nearest") for place in places]
        return np.tensordot(weights[index], taps, 1)

    return np.dstack([channel(index) for index in range(4)])


@pytest.mark.parametrize("size", [(96, 54), (331, 187), (40, 200)])
@pytest.mark.parametrize("amount", [0, 1, -3, 8])
def test_a_fringe_matches_a_float64_oracle(device, size, amount):
    picture = noise(np.float32, size)
    found = rig_of(device, "fringe", f"amount = {amount}", size=size).run(picture)
    assert found == pytest.approx(fringed(picture, amount, span=8), abs=2e-4)


@pytest.mark.parametrize("amount", [1, -10, 10])
def test_a_fringes_taps_are_close_to_where_the_lens_puts_them(device, amount):
    size = 640, 360
    rig = rig_of(device, "fringe", f"amount = {amount}", size=size)
    # A ramp of one level a pixel shows how far each tap is out.
    for ramp in np.mgrid[:360, :640]:
        picture = np.dstack([ramp] * 4).astype(np.float32)
        assert np.abs(rig.run(picture) - fringed(picture, amount, 1)).max() < 0.015 * abs(amount)
    picture = gaussian_filter(noise(np.float32, size), (0.7, 0.7, 0))
    error = rig.run(picture) - fringed(picture, amount, 1)
    assert error.std() < 0.003 * abs(amount) * picture.std()


def streaked(picture, columns=192):
    """The light that the default streak adds, in float64."""
    height, width, _ = picture.shape
    starts = np.arange(columns + 1) * width // columns
    levels = np.clip(picture[..., :3].astype(float) @ [0.4, 0.45, 0.15], 0, 40)
    levels = np.add.reduceat(levels, starts[:-1], axis=1) / np.diff(starts)
    assert min(width, height) <= 220  # so that a streak is one row high

    def rows(step):
        return levels[np.clip(np.arange(height) + step, 0, height - 1)]

    excess = np.maximum(levels - 0.1 * sum(rows(n) + rows(-n) for n in range(2, 6)), 0)
    knee = np.clip((excess - 0.3) / 2.501, 0, 1)
    highlights = (excess * knee * knee * (3 - 2 * knee))[:, None, :]
    gaps = (np.arange(columns)[:, None] - np.arange(columns)) / (0.06 * columns)

    def tails(gaps):
        near, far = (np.where(gaps < 0, 0, 2 ** (-rate * abs(gaps))) for rate in (4, 1))
        return (highlights * near).max(axis=2) + 0.5 * (highlights * far).max(axis=2)

    places = (np.arange(width) + 0.5) * columns / width - 0.5
    streaks = np.maximum(tails(gaps), tails(-gaps))
    return 0.32 * np.array([np.interp(places, np.arange(columns), row) for row in streaks])


@pytest.mark.parametrize("size", [(51, 33), (333, 70), (1921, 40)])
def test_a_streak_matches_a_float64_oracle(device, size):
    picture = noise(np.float32, size) ** 4 / 16
    thrown = rig_of(device, "streak", "color = '#fff'", size=size).run(picture) - picture
    wanted = streaked(picture, min(size[0], 192))
    assert wanted.mean() > 0.1
    assert thrown[..., 0] == pytest.approx(wanted, rel=1e-3, abs=1e-4)


def test_a_streak_is_level_even_and_coloured_and_a_wall_throws_none(device):
    size = 192, 40
    rig = rig_of(device, "streak", "color = '#0000ff'", size=size)
    spot = flat(0, size)
    spot[20, 95:97, :3] = 10
    thrown = rig.run(spot) - spot
    assert not thrown[..., [0, 1, 3]].any()
    assert centre_of(thrown[..., 2]) == pytest.approx([96, 20.5])
    assert np.flatnonzero(thrown.any(axis=(1, 2))).tolist() == [20]
    halvings = np.arange(96) / (0.06 * 192)
    tail = 0.32 * 10 * (2 ** (-4 * halvings) + 0.5 * 2**-halvings)
    assert thrown[20, 96:, 2] == pytest.approx(tail, rel=1e-3)
    assert np.array_equal(rig.run(flat(1, size)), flat(1, size))


def film_of(names, size):
    effects = "".join(f"[[effect]]\nuse = '{name}'\n" for name in names)
    shot = f"[[shot]]\n{BIKE}\npoints = 100_000\nduration = 1\nexit = 'disperse'\n"
    return timeline_of(f"[film]\nsize = '{size}'\nfps = 12\n{shot}look.exposure = 1\n{effects}")


@pytest.mark.parametrize("size", ["1920x1080", "333x187"])
@pytest.mark.parametrize("names", [[name] for name in SHIPPED] + [list(SHIPPED)], ids="+".join)
def test_the_same_bytes_on_both_devices(cpu, cuda, names, size):
    found = frames_of(cuda, film_of(names, size))
    assert np.array_equal(found, frames_of(cpu, film_of(names, size)))
    assert not np.array_equal(found, frames_of(cuda, film_of([], size)))


def test_the_same_bytes_with_any_vectors_and_threads(cpu):
    film = film_of(SHIPPED, "1601x91")
    wanted = frames_of(cpu, film)
    for threads, widest in enumerate(VECTORS, 1):
        assert np.array_equal(frames_of(CpuDevice(threads, widest), film), wanted)


def test_they_need_no_compiler_and_no_extra(device, monkeypatch):
    score = score_with("".join(f"[[effect]]\nuse = '{name}'\n" for name in SHIPPED))
    monkeypatch.setenv("CXX", "no-such-compiler")
    program = f"""import sys
sys.modules.update(dict.fromkeys(["lupa", "cuda.bindings"]))
import lightstudio
assert lightstudio.load({str(score)!r}, device={device.name.split()[0]!r}).frame(3).any()"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
