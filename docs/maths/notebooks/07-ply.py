# %% [markdown]
# # 7. A real PLY
#
# [A capture's numbers, taken at face value, gave us fog](../06-harmonics.md). Most programs that
# train captures save them as PLY files, in the layout that INRIA's original trainer used. In this
# chapter we read such a file, draw it, and write it back.
#
# The sample cherry tree comes in a compressed format, so we have lightstudio save it as a PLY. Its
# Gaussians were placed by a script, but the layout is the one that trainers write.

# %% tags=["shared"]
import kernels
import numpy as np
import scenes
from course import SAMPLES, chapter

pinhole, over, harmonics = chapter(1), chapter(5), chapter(6)

# %%
capture = kernels.read(SAMPLES / "blossom.spz")
file = kernels.ply_bytes(capture)
lines = file[: file.index(b"end_header")].decode().splitlines()
print(*lines[:6], "...", lines[-1], "end_header", sep="\n")

# %% [markdown]
# ## The layout
#
# PLY is a general format for meshes and points. A header in plain text gives the number of
# *vertices*, which here are Gaussians, and names their *properties*. The rest is a table with a row
# for each Gaussian, and a 32-bit float for each property, lowest byte first.


# %% tags=["shared"]
def read_ply(file):
    header, _, body = file.partition(b"end_header\n")
    lines = [line.split() for line in header.decode().splitlines()]
    assert ["format", "binary_little_endian", "1.0"] in lines
    (count,) = (int(line[2]) for line in lines if line[:2] == ["element", "vertex"])
    names = [line[2] for line in lines if line[:2] == ["property", "float"]]
    assert len(body) == 4 * len(names) * count, "it holds more than one table of floats"
    return np.frombuffer(body, [(name, "<f4") for name in names], count)


# %%
table = read_ply(file)
print(f"{len(table):,} rows of {len(table.dtype)} floats, which is {table.itemsize} bytes each")

# %% tags=["hide"] figure="layout" alt="One row of the file as 26 boxes: the mean, an unused normal, the first harmonic, the other harmonics for red, green and blue, the opacity, the scales and the quaternion"
import matplotlib.pyplot as plt
from course import BLUE, GREEN, GREY, ORANGE, RED, WIDTH, show

RGB = [RED, GREEN, BLUE]
groups = [
    ("mean", "x y z", "xyz", [ORANGE] * 3),
    ("unused", "nx ny nz", "000", [GREY] * 3),
    ("degree 0", "f_dc_0…2", ["$h_0$"] * 3, RGB),
    ("higher degrees", "f_rest_0…8", ["$h_1$", "$h_2$", "$h_3$"] * 3, np.repeat(RGB, 3)),
    ("opacity", "opacity", "t", [ORANGE]),
    ("scales", "scale_0…2", ["$s_1$", "$s_2$", "$s_3$"], [ORANGE] * 3),
    ("quaternion", "rot_0…3", "wxyz", [ORANGE] * 4),
]
assert sum(len(group[2]) for group in groups) == len(table.dtype)
_, axes = plt.subplots(figsize=(WIDTH, 1.15))
left = 0
for meaning, names, marks, tints in groups:
    for place, (mark, tint) in enumerate(zip(marks, tints, strict=True)):
        axes.add_patch(plt.Rectangle((left + place, 0), 0.93, 1, color=tint, alpha=0.3, lw=0))
        axes.text(left + place + 0.465, 0.47, mark, ha="center", va="center")
    middle = left + len(marks) / 2
    axes.text(middle, 1.3, meaning, ha="center")
    axes.text(middle, -0.65, names, ha="center", family="monospace", size=8.5, color="#374151")
    left += len(marks) + 0.85
axes.set(xlim=(-0.1, left - 0.8), ylim=(-0.9, 1.9))
axes.set_axis_off()
plt.show()

# %% [markdown]
# The normals `nx`, `ny` and `nz` are zeros that nothing draws with, and some programs leave them
# out. So find properties by name, never by place. Two things are easy to get wrong:
#
# - **The quaternion has $w$ first.** Many libraries put it last.
# - **`f_rest` lists all of red, then all of green, then all of blue.** It is not a list of colours.
#
# The header does not state the harmonics' degree. It follows from the number of `f_rest`
# properties, which is 0, 9, 24 or 45. This tree has degree 1. Most captures have degree 3, and take
# 248 bytes for each Gaussian.
#
# ## Activations
#
# The file holds the numbers that training adjusts, and a step of training could take any of them
# anywhere. But a scale must stay positive, and an opacity between 0 and 1. So, as with the
# quaternion, the stored number is free, and a function called an *activation* brings it into range.
# For a stored scale $s$ and a stored opacity $t$, we draw with
#
# $$\sigma = e^s \qquad o = \frac{1}{1 + e^{-t}}$$
#
# The second is the *sigmoid*, and $t$ is called the opacity's *logit*. The exponential has another
# benefit: one size of step changes a speck and a wall by the same percentage.

# %% tags=["hide"] figure="activations" alt="The exponential, which takes any number to a positive scale, and the sigmoid, which takes any number to an opacity between 0 and 1. Dots mark the tree's values"
_, (first, second) = plt.subplots(1, 2, figsize=(WIDTH, 2.4))
curves = (
    (first, np.exp, np.linspace(-8, -3, 200), np.r_[table["scale_0"], table["scale_2"]]),
    (second, lambda t: 1 / (1 + np.exp(-t)), np.linspace(-7, 7, 200), table["opacity"]),
)
for axes, function, domain, stored in curves:
    axes.plot(domain, function(domain), color=BLUE)
    stored = np.unique(stored)
    axes.plot(stored, function(stored), "o", color=ORANGE, ms=3.5, label="the tree's values")
    axes.grid(alpha=0.25)
first.set(xlabel="stored $s$", ylabel="scale $σ$", title="Always positive", ylim=(0, None))
second.set(xlabel="stored $t$", ylabel="opacity $o$", title="Always from 0 to 1")
first.legend(loc="upper left")
plt.show()


# %% tags=["shared"]
def columns(table, prefix):
    count = sum(name.startswith(prefix) for name in table.dtype.names)
    rows = [table[f"{prefix}{number}"] for number in range(count)]
    return np.array(rows, float).reshape(count, len(table)).T


def scene_of(table):
    first = columns(table, "f_dc_")
    rest = columns(table, "f_rest_").reshape(len(table), 3, -1).mT  # from channel by channel
    return scenes.Scene(
        means=np.column_stack([table[name] for name in "xyz"]).astype(float),
        scales=np.exp(columns(table, "scale_")),
        quaternions=columns(table, "rot_"),
        opacities=1 / (1 + np.exp(-table["opacity"].astype(float))),
        colours=0.5 + 0.28209479 * first,  # the mean over all directions
        harmonics=np.concatenate([first[:, None], rest], axis=1),
    )


# %% [markdown]
# ## The real kernel
#
# lightstudio's reader is [inria.py](../../../lightstudio/formats/captures/inria.py), which also
# takes [many variants](../../reference/capture-files.md) that ours does not. It leaves the numbers
# as they are stored, and [project.h](../../../kernels/shared/gaussians/project.h) applies the
# activations for each frame. Our picture comes from the file's bytes and six chapters of NumPy.

# %%
tree, camera = scene_of(table), pinhole.look_at((0.5, 1.1, 2.8), (0, 0.58, 0), 34, 420, 340)
ours, real = over.render(camera, harmonics.shade(camera, tree)), kernels.render(camera, capture)
assert np.abs(ours - real).max() < 1 / 255
print("Every pixel is within one level in 255 of the kernel's")
all_round = harmonics.colours_towards(scenes.sphere_points(500), tree.harmonics[0])
assert np.allclose(all_round.mean(axis=0), tree.colours[0], atol=0.001)

# %% tags=["hide"] figure="tree" alt="The cherry tree drawn by our NumPy and by lightstudio, which look the same. Below are close views: correct, with the quaternion misread, where the grass lies flat, and with f_rest misread, where the colours are tinted"
from dataclasses import replace

_, grid = plt.subplot_mosaic("AAABBB;CCDDEE", figsize=(WIDTH, 5.6), height_ratios=(340, 190))
close = pinhole.look_at((0.55, 0.5, 0.95), (0, 0.24, 0), 26, 280, 190)
as_colours = tree.harmonics.copy()
as_colours[:, 1:] = columns(table, "f_rest_").reshape(len(table), -1, 3)
w_last = np.roll(tree.quaternions, 1, axis=1)
pictures = {
    "Our NumPy": ours,
    "lightstudio": real,
    "Read correctly": kernels.render(close, tree),
    "Quaternion read with w last": kernels.render(close, replace(tree, quaternions=w_last)),
    "f_rest read as colours": kernels.render(close, replace(tree, harmonics=as_colours)),
}
for axes, (title, picture) in zip(grid.values(), pictures.items(), strict=True):
    axes.imshow(np.clip(picture, 0, 1))
    axes.set_title(title)
    axes.set_axis_off()
plt.show()

# %% [markdown]
# Neither mistake raises an error. One flattens the grass, and the other only tints this nearly matt
# scene, so compare with a renderer that you trust.
#
# The layout has no place for which way is up. This tree has $y$ up, but many captures have it down,
# so lightstudio [guesses](../../reference/captures.md#up) unless a comment in the header tells it.
# Another comment can ask for chapter 2's antialiased variant, which our reader ignores.
#
# ## An exact round trip
#
# To save a scene, we could undo the activations, with $s = \ln \sigma$ and $t = \ln(o / (1 - o))$.
# That is right on paper, but not in 32-bit floats. They have few values close to 1, so a large
# logit comes back changed, or infinite.

# %%
logits = np.array([2, 12, 16, 20])
opacities = (1 / (1 + np.exp(-logits))).astype(np.float32).astype(float)
with np.errstate(divide="ignore"):
    back = np.log(opacities / (1 - opacities))
print(*(f"{old} comes back as {new:.3f}" for old, new in zip(logits, back, strict=True)), sep="\n")
assert np.isclose(back[0], 2)
assert np.allclose(np.log(tree.scales), capture.log_scale.T)

# %% [markdown]
# So keep the stored numbers, as lightstudio does, and activate only a copy. Then writing is just a
# header and the table, and every byte survives.


# %%
def write_ply(table, comment):
    lines = ["ply", "format binary_little_endian 1.0", f"comment {comment}"]
    lines += [f"element vertex {len(table)}", *(f"property float {n}" for n in table.dtype.names)]
    return "\n".join([*lines, "end_header\n"]).encode() + table.tobytes()


assert write_ply(table, "written by lightstudio") == file
assert kernels.ply_bytes(kernels.read_bytes(write_ply(table, "from chapter 7"))) == file
print(f"All {len(file):,} bytes are the same, through our code and through lightstudio's")

# %% [markdown]
# ## The next failure: where do the numbers come from?
#
# We can draw any capture, but we cannot make one. A real one starts as photos, and its Gaussians
# must be adjusted until its pictures match them. Let us try guessing, on a far easier task: 300
# Gaussians, and one small picture. We change every number a little at random, and keep the change
# if the mean squared error falls.

# %%
random, small = np.random.default_rng(0), pinhole.look_at((0.5, 1.1, 2.8), (0, 0.6, 0), 32, 70, 70)
photo, guess = kernels.render(small, capture), kernels.stored(scenes.haze(300))
start, kept = guess, 0


def error_of(gaussians):
    return np.mean((kernels.render(small, gaussians) - photo) ** 2)


least = error_of(start)
for _ in range(500):
    change = random.normal(0, 0.02, guess.planes.shape).astype(np.float32)  # to the stored numbers
    trial = kernels.Gaussians(guess.planes + change)
    if (error := error_of(trial)) < least:
        guess, least, kept = trial, error, kept + 1
print(f"{kept} of 500 guesses helped. The error went from {error_of(start):.3f} to {least:.3f}")
assert kept > 0
assert error_of(capture) == 0

# %% tags=["hide"] figure="guessing" alt="A grey haze, the blotchy haze that it becomes after 500 guesses, and the tree that it should match"
before, after = kernels.render(small, start), kernels.render(small, guess)
show({"The start": before, "After 500 guesses": after, "The goal": photo})

# %% [markdown]
# Each picture tells us one thing, better or worse, about thousands of numbers. Finite differences
# would tell us which way to move each number, but at the price of a picture for each. A million
# Gaussians of degree 3 have 59 million numbers. At a thousand pictures a second, one step would
# take 16 hours, and training needs thousands of steps.
#
# [Chapter 8](../08-backward.md) finds all of those slopes at once, for about the cost of a few
# pictures.
