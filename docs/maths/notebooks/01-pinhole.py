# %% [markdown]
# # 1. A pinhole camera
#
# Our first scene is a knot on a tiled floor, given as 6,000 points. Each has a position
# $(x, y, z)$, with $y$ up, and a colour. The positions are called `means`, for a reason that
# chapter 2 gives. We want a picture of it.

# %% tags=["shared"]
from dataclasses import dataclass

import kernels
import numpy as np
import scenes

# %%
knot = scenes.knot()
assert knot.means.shape == knot.colours.shape == (6000, 3)

# %% [markdown]
# The quickest way from three coordinates to two is to drop one.

# %% tags=["hide"] figure="dropped" alt="The knot with z dropped, where the floor is a line, and with y dropped, where all tiles are the same size"
import matplotlib.pyplot as plt
from course import BLUE, GREY, ORANGE, WIDTH, show

_, grid = plt.subplots(1, 2, figsize=(WIDTH, 3.2))
views = ("Without z", 1, 1, 2, 0.9), ("Without y", 2, -1, 1, 0)
for axes, (title, kept, sign, dropped, middle) in zip(grid, views, strict=True):
    on_floor = knot.means[:, 1] == 0  # its brightest points go on top
    order = np.where(on_floor, knot.colours[:, 0] - 9, knot.means[:, dropped])
    part = knot.only(np.argsort(order, kind="stable"))
    axes.scatter(part.means[:, 0], sign * part.means[:, kept], 5, part.colours, linewidths=0)
    axes.set(title=title, xlim=(-1.9, 1.9), ylim=(middle - 1.4, middle + 1.4), aspect=1)
    axes.set(xticks=[], yticks=[], facecolor=scenes.BACKGROUND)
plt.show()

# %% [markdown]
# Neither looks like a photo. We cannot choose where to stand, the floor is either a line or a
# plan, and nothing gets smaller with distance. We need a camera.
#
# ## Where the camera stands
#
# A camera has a position $\mathbf{e}$, and three perpendicular unit vectors: *right*, *down* and
# *forward*. They are the rows of a matrix $W$. A point $\mathbf{p}$ in the world has these
# coordinates in *camera space*:
#
# $$(x, y, z) = W (\mathbf{p} - \mathbf{e})$$
#
# Each is a dot product, which measures how far the point lies along one of the camera's axes. The
# last, $z$, is its *depth*. The second axis points down because an image's rows count downwards.
#
# ## Far things are small
#
# In a pinhole camera, all light passes through the one point $\mathbf{e}$. Put the image at a
# distance $f$ in front of it, and draw each point where its ray crosses the image.

# %% tags=["hide"] figure="triangles" alt="Two posts of the same height at different depths, with rays to the pinhole that cross the image at different heights"
_, axes = plt.subplots(figsize=(WIDTH, 2.5))
axes.plot([0, 9.6], [0, 0], color=GREY, lw=1)
axes.plot([2.5, 2.5], [-0.15, 2.05], color="black", lw=1.2)
for depth, colour in (4.5, BLUE), (9, ORANGE):
    axes.fill([0, depth, depth], [0, 0, 1.8], color=colour, alpha=0.08, lw=0)
    axes.plot([0, depth], [0, 1.8], color=colour, lw=1)
    axes.plot([depth, depth], [0, 1.8], color=colour, lw=3, solid_capstyle="butt")
    axes.plot([depth, 2.5], [1.8, 1.8 * 2.5 / depth], "o", color=colour)
    axes.text(depth + 0.12, 1.35, "$x$", color=colour, size=12)
axes.plot(0, 0, "o", color="black")
axes.text(-0.15, 0, "pinhole", ha="right", va="center")
axes.text(2.5, 2.12, "image", ha="center")
axes.text(2.38, 1.12, "$f x / z$", color=BLUE, ha="right", size=12)
axes.text(9, 1.98, "twice as far, half as large", color=ORANGE, ha="right")
for level, end, name in (-0.28, 2.5, "$f$"), (-0.6, 4.5, "$z$"):
    arrow = {"arrowstyle": "<->", "color": GREY, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", (0, level), (end, level), arrowprops=arrow)
    gap = {"color": "white", "pad": 1}
    axes.text(end / 2, level, name, ha="center", va="center", size=12, bbox=gap)
axes.set(xlim=(-1, 9.7), ylim=(-0.8, 2.35))
axes.set_axis_off()
plt.show()

# %% [markdown]
# The triangle from the pinhole to the image has the same shape as the one from the pinhole to the
# point. So an offset of $x$ at depth $z$ becomes an offset of $f x / z$ on the image. We measure
# the *focal length* $f$ in pixels, and add the image's centre $(c_x, c_y)$ to get the point's
# place $(u, v)$:
#
# $$u = c_x + f \frac{x}{z} \qquad v = c_y + f \frac{y}{z}$$
#
# That division by $z$ is all there is to perspective. A lens is easier to describe by its vertical
# *field of view* $\theta$. Half of that angle spans half of the image's height $h$, so
#
# $$f = \frac{h / 2}{\tan(\theta / 2)}$$
#
# To aim the camera, we point *forward* at a target. A cross product is perpendicular to both of
# its inputs, so two of them give the other axes.


# %% tags=["shared"]
@dataclass(frozen=True)
class Camera:
    position: np.ndarray
    axes: np.ndarray  # W, whose rows are right, down and forward
    focal: float  # in pixels
    width: int
    height: int

    @property
    def centre(self):
        return np.array([self.width, self.height]) / 2


def look_at(position, target, fov, width, height, up=(0, 1, 0)):
    forward = np.subtract(target, position)
    right = np.cross(forward, up)
    axes = np.array([right, np.cross(forward, right), forward])
    axes = axes / np.linalg.norm(axes, axis=1, keepdims=True)
    focal = height / 2 / np.tan(np.radians(fov) / 2)
    return Camera(np.array(position, float), axes, focal, width, height)


def to_camera(camera, points):
    return (points - camera.position) @ camera.axes.T


def to_pixels(camera, seen):
    return camera.centre + camera.focal * seen[..., :2] / seen[..., 2:]


# %% [markdown]
# Here is a case that we can work out on paper. Stand 5 units from the origin, with a 90° lens and
# an image of 200 × 100 pixels. The view is then 10 units high at the origin, so a unit there is
# 10 pixels. A point 1 to the right and 2 up must land 10 pixels right of the centre and 20 above
# it, and half as far out when it is twice as far away.

# %%
simple = look_at((0, 0, 5), (0, 0, 0), fov=90, width=200, height=100)
seen = to_camera(simple, np.array([[1, 2, 0], [1, 2, -5]]))
assert np.allclose(seen, [[1, -2, 5], [1, -2, 10]])
assert np.allclose(to_pixels(simple, seen), [[110, 30], [105, 40]])

camera = look_at(scenes.EYE, scenes.TARGET, fov=36, width=280, height=260)
assert np.allclose(camera.axes @ camera.axes.T, np.eye(3))
assert np.allclose(to_pixels(camera, to_camera(camera, np.array(scenes.TARGET))), (140, 130))

# %% [markdown]
# ## Drawing the points
#
# The pixel in column $i$ covers $u$ from $i$ to $i + 1$, so its centre is at $i + 0.5$. Each point
# colours the pixel that it falls in. Where several share a pixel, the nearest wins.


# %% tags=["shared"]
NEAR = 0.01


def pixel_centres(width, height):
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1) + 0.5


def draw_points(camera, points, colours, near=NEAR):
    seen = to_camera(camera, points)
    u, v = np.floor(to_pixels(camera, seen)).astype(int).T
    shown = (seen[:, 2] > near) & (u >= 0) & (u < camera.width) & (v >= 0) & (v < camera.height)
    picture = np.full((camera.height, camera.width, 3), scenes.BACKGROUND)
    for i in sorted(np.flatnonzero(shown), key=lambda i: seen[i, 2], reverse=True):
        picture[v[i], u[i]] = colours[i]
    return picture


# %%
on_one_ray = np.array([[1.05, 2.05, 0], [2.1, 4.1, -5], [-1.05, -2.05, 10]])  # near, far, behind
red, green, blue = np.eye(3)
assert (draw_points(simple, on_one_ray, [red, green, blue])[29, 110] == red).all()
assert np.allclose(
    pixel_centres(200, 100)[29, 110], to_pixels(simple, to_camera(simple, on_one_ray))
)

# %% [markdown]
# The test against `near` is needed because the formula does not know which way the camera faces.
# A point behind it has a negative $z$, and dividing by that flips the point through the image's
# centre. Turn your back on the knot, and you would still see it, upside down. So we *cull* every
# point that is not beyond a *near plane*, which also keeps us from dividing by zero.

# %% tags=["hide"] figure="behind" alt="Facing the knot; facing away without a near plane, where the knot appears upside down; and facing away with one, where the picture is empty"
away = 2 * np.array(scenes.EYE) - scenes.TARGET
facing, turned = (look_at(scenes.EYE, at, 36, 70, 65) for at in (scenes.TARGET, away))
show(
    {
        "Facing the knot": draw_points(facing, knot.means, knot.colours),
        "Facing away, with no near plane": draw_points(turned, knot.means, knot.colours, -np.inf),
        "Facing away, with one": draw_points(turned, knot.means, knot.colours),
    }
)

# %% [markdown]
# ## The real kernel
#
# A *kernel* is a routine that lightstudio runs over many items at once, on a CPU or a GPU. Its
# `project` stage does this chapter's work in the first lines of `Linearisation`, in
# [project.h](../../../kernels/shared/gaussians/project.h). Its camera is `ls_pinhole`, in
# [lightstudio.h](../../../kernels/lightstudio.h), which also allows an off-centre image and a
# focal length for each axis. The course calls the real stages through [kernels.py](kernels.py).

# %%
real, kept = kernels.project(camera, knot)
seen = to_camera(camera, knot.means[kept])
assert np.abs(real.means - to_pixels(camera, seen)).max() < 0.001
assert np.abs(real.depths - seen[:, 2]).max() < 0.00001
print(f"{len(kept):,} points in or near the view agree with the kernel, within 0.001 px")

# %% [markdown]
# ## The next failure: confetti
#
# At 70 pixels wide, the knot looks nearly solid. Ask for a sharper picture, and it falls apart.

# %%
pictures = {}
for width, height in (70, 65), (140, 130), (280, 260):
    view = look_at(scenes.EYE, scenes.TARGET, 36, width, height)
    picture = pictures[f"{width} × {height}"] = draw_points(view, knot.means, knot.colours)
    lit = (picture != scenes.BACKGROUND).any(axis=2)
    print(f"{width:3} px wide: {lit.mean():3.0%} of the pixels hold a point")

# %% tags=["hide"] figure="confetti" alt="The knot at three resolutions: nearly solid but blocky, then full of holes, then a thin scatter of dots"
show(pictures)

# %% [markdown]
# The scene covers the same share of all three pictures. But a point lights one pixel however small
# the pixels are, so gaps open, and the far side shows through them. Walking closer does the same.
# More points only put it off, since twice the width needs four times as many.
#
# Each point stands for a patch of surface, so it needs a size and a shape. That is
# [chapter 2](../02-gaussian-2d.md).
