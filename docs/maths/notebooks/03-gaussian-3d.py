# %% [markdown]
# # 3. Gaussians in space
#
# [An ellipse on the image](../02-gaussian-2d.md) suits only one view. So we give each point a
# Gaussian in space, which every camera can look at. The formula is the same, but the offset
# $\mathbf{d}$ from the mean has three coordinates, and the covariance $\Sigma$ is 3 × 3:
#
# $$G(\mathbf{d}) = \exp\left(-\tfrac{1}{2} \mathbf{d}^T \Sigma^{-1} \mathbf{d}\right)$$
#
# It is a soft ellipsoid. A flat one can be a patch of surface, and a long one a blade of grass.

# %% tags=["shared"]
import kernels
import numpy as np
import scenes
from course import chapter

pinhole = chapter(1)

# %% [markdown]
# ## Not every matrix is a covariance
#
# A symmetric 3 × 3 matrix has six different entries, and we could simply store those. But training
# will adjust every stored number in small steps, and a small step can ruin a covariance. Here is
# the 2D case, with $a = c = 1$ and a growing tilt $b$.

# %% tags=["hide"] figure="invalid" alt="As b goes from 0.6 to 0.95 the Gaussian gets thinner. At 1.05 it is no longer a spot, and floods most of the picture"
import matplotlib.pyplot as plt
from course import BLUE, GREEN, RED, WIDTH, show


def glow(level, colour=(1, 0.75, 0.3)):
    return scenes.BACKGROUND + np.minimum(level, 1)[..., None] * (colour - scenes.BACKGROUND)


plane = (pinhole.pixel_centres(280, 200) - (140, 100)) / 36
tilted = {f"b = {b}": np.array([[1, b], [b, 1]]) for b in (0.6, 0.95, 1.05)}
show({name: glow(chapter(2).gaussian(plane, np.zeros(2), one)) for name, one in tilted.items()})

# %% [markdown]
# Past $b = 1$, the variance along one diagonal is negative, so $G$ grows without limit that way.
# Thin Gaussians, the most useful ones, are always close to this edge.
#
# We avoid it by storing the recipe instead of the result. Start with a round Gaussian. Stretch it
# along its axes by three *scales*, which are its standard deviations and form the diagonal of $S$.
# Then turn it with a rotation $R$:
#
# $$\Sigma = (RS)(RS)^T$$
#
# The variance along a unit vector $\mathbf{v}$ is $\mathbf{v}^T \Sigma \mathbf{v}$, which is the
# squared length of $(RS)^T \mathbf{v}$. It cannot be negative, whatever we store.
#
# ## Four numbers for a rotation
#
# The nine entries of $R$ have the same trouble: change one, and it is no longer a rotation. So we
# store a *quaternion*. For a turn by an angle $\theta$ about a unit axis $\mathbf{a}$, it is
#
# $$(w, x, y, z) = \left(\cos\tfrac{\theta}{2}, \mathbf{a} \sin\tfrac{\theta}{2}\right)$$
#
# This has length 1, and every four numbers of length 1 describe some turn. So any four that are
# not all zero will do, once we divide them by their length. The matrix needs no sines:
#
# ```math
# R = \begin{pmatrix}
# 1 - 2(y^2 + z^2) & 2(xy - wz) & 2(xz + wy) \\
# 2(xy + wz) & 1 - 2(x^2 + z^2) & 2(yz - wx) \\
# 2(xz - wy) & 2(yz + wx) & 1 - 2(x^2 + y^2)
# \end{pmatrix}
# ```
#
# Its columns are the Gaussian's own three axes, as directions in the world.


# %% tags=["shared"]
def rotation(quaternions):
    unit = quaternions / np.linalg.norm(quaternions, axis=-1, keepdims=True)
    w, x, y, z = np.moveaxis(unit, -1, 0)
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
        [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
        [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
    ]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def covariance_3d(quaternions, scales):
    shape = rotation(quaternions) * scales[..., None, :]
    return shape @ shape.mT  # .mT transposes each matrix of a stack


# %% [markdown]
# We check it against what a turn means. The axis stays where it is. A vector at right angles to the
# axis moves round a circle, anticlockwise as seen from the axis's tip. The quaternion's length
# must not matter, and nor must its sign, since every term of $R$ is a product of two of its parts.

# %%
axis, angle = np.array([2, 3, 6]) / 7, 0.9
quaternion = np.array([np.cos(angle / 2), *axis * np.sin(angle / 2)])
start = np.array([3, -2, 0])  # at right angles to the axis
quarter = np.cross(axis, start)  # where a quarter turn takes it
for multiple in 1, 5, -1:
    turn = rotation(multiple * quaternion)
    assert np.allclose(turn @ axis, axis)
    assert np.allclose(turn @ start, np.cos(angle) * start + np.sin(angle) * quarter)
    assert np.allclose(turn @ turn.T, np.eye(3))

# %% [markdown]
# ## Looking at one by sampling
#
# We do not yet know how to draw a Gaussian in space, but we can draw points. Think of it as a cloud
# of dust, whose density is $G$. To pick one speck, take three independent numbers $\mathbf{n}$ from
# the standard bell curve, and follow the recipe. With $\boldsymbol{\mu}$ for the mean, that is
#
# $$\mathbf{p} = \boldsymbol{\mu} + RS \mathbf{n}$$


# %% tags=["shared"]
def sample(scene, count, seed=0):
    """Gives so many points from each Gaussian, as (Gaussian, point, 3)."""
    round_ones = np.random.default_rng(seed).normal(size=(len(scene), count, 3))
    stretched = round_ones * scene.scales[:, None]
    return scene.means[:, None] + stretched @ rotation(scene.quaternions).mT


# %% tags=["hide"] figure="recipe" alt="A round cloud of samples with its three axes, then stretched, then turned"
_, grid = plt.subplots(1, 3, figsize=(WIDTH, 2.5))
viewer = pinhole.look_at((14, 12, 30), (0, 0, 0), 16, 280, 240)
steps = {
    "Round: $n$": ((1, 1, 1), (1, 0, 0, 0)),
    "Stretched: $Sn$": ((2, 0.8, 0.55), (1, 0, 0, 0)),
    "Turned: $RSn$": ((2, 0.8, 0.55), quaternion),
}
for axes, (title, (scales, turned_by)) in zip(grid, steps.items(), strict=True):
    cloud = sample(scenes.single((0, 0, 0), scales, turned_by), 2500)[0]
    tips = 2.4 * (rotation(np.array(turned_by, float)) * scales).T
    cloud, tips = (pinhole.to_pixels(viewer, pinhole.to_camera(viewer, p)) for p in (cloud, tips))
    axes.scatter(*cloud.T, 2.5, "#4b5563", alpha=0.35, linewidths=0)
    for tip, colour in zip(tips, (RED, GREEN, BLUE), strict=True):
        arrow = {"arrowstyle": "-|>", "color": colour, "lw": 2, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", tip, viewer.centre, arrowprops=arrow)
    axes.set(title=title, xlim=(0, 280), ylim=(240, 0), aspect=1)
    axes.set_axis_off()
plt.show()

# %% [markdown]
# Testing a formula against random samples is a *Monte Carlo* check. The samples must have the mean
# and the covariance that we claim. And $\Sigma$ must have the squared scales as its eigenvalues,
# however it is turned.

# %%
scales = np.array([2, 0.7, 0.3])
one = scenes.single((1, 2, 3), scales, quaternion)
points, covariance = sample(one, 200_000)[0], covariance_3d(quaternion, scales)
assert np.allclose(points.mean(axis=0), (1, 2, 3), atol=0.02)
assert np.allclose(np.cov(points.T), covariance, atol=0.02)
assert np.allclose(np.linalg.eigvalsh(covariance), sorted(scales**2))
plain = sample(scenes.ball((0, 0, 0), 1), 4)  # with no stretch and no turn, p is just n
assert np.allclose(plain, np.random.default_rng(0).normal(size=(4, 3)))

# %% [markdown]
# The knot's Gaussians are flat, and lie in its surface. We sample each, send the samples through
# the camera, and average the colours that land in each pixel. Here is the view that broke
# chapter 2's ellipses. With enough samples, the surfaces fill in.


# %% tags=["hide"] figure="sampled" alt="The knot from above with 1, 10 and 100 samples from each Gaussian. The gaps close, but grain remains"
def histogram(camera, points, weights=None):
    u, v = np.floor(pinhole.to_pixels(camera, pinhole.to_camera(camera, points))).astype(int).T
    inside = (u >= 0) & (u < camera.width) & (v >= 0) & (v < camera.height)
    size = camera.width * camera.height
    sums = np.bincount(np.where(inside, v * camera.width + u, size), weights, size + 1)
    return sums[:size].reshape(camera.height, camera.width)


knot, above = scenes.knot(), pinhole.look_at(scenes.CLOSE_EYE, scenes.CLOSE_TARGET, 30, 280, 240)
pictures = {}
for count in 1, 10, 100:
    dust = sample(knot, count).reshape(-1, 3)
    sums = np.dstack([histogram(above, dust, c.repeat(count)) for c in knot.colours.T])
    hits = histogram(above, dust)[..., None]
    title = f"{count} samples each" if count > 1 else "1 sample from each Gaussian"
    pictures[title] = np.where(hits > 0, sums / np.maximum(hits, 1), scenes.BACKGROUND)
show(pictures)

# %% [markdown]
# ## The real kernel
#
# lightstudio stores the same scales and quaternion, with $w$ first. It never builds $R$, because
# `rotate_inverse`, in [project.h](../../../kernels/shared/gaussians/project.h), can turn a vector
# with two cross products. The result must be the same. From far away, the ellipse that the kernel
# finds should have the covariance of our samples on the image, plus the dilation.


# %%
def from_distance(distance):
    """A camera that zooms in as it backs away, so that a unit at the mean stays 20 px."""
    fov = np.degrees(2 * np.arctan(6 / distance))
    return pinhole.look_at((1, 2, 3 + distance), (1, 2, 3), fov, 280, 240)


def on_image(camera, points):
    return pinhole.to_pixels(camera, pinhole.to_camera(camera, points))


far = from_distance(200)
real, _ = kernels.project(far, one)
sampled = chapter(2).dilate(np.cov(on_image(far, points).T))
assert np.allclose(real.covariances[0], sampled, rtol=0.01)
print("The kernel's ellipse is within 1% of the samples'")

# %% [markdown]
# ## The next failure: perspective bends it
#
# Sampling is slow, and 600,000 samples still left grain. We would much rather draw each Gaussian as
# one of chapter 2's splats. But is its image a 2D Gaussian at all?
#
# Take a long one that points partly towards the camera, and walk up to it, zooming out as we go.
# A Gaussian is symmetric about its mean, so its samples should reach equally far to the left and
# to the right.

# %%
long_one = scenes.single((1, 2, 3), (2, 0.6, 0.6), (0.91, 0, 0.42, 0))
points, extents = sample(long_one, 400_000)[0], {}
for distance in 200, 12, 6:
    left, right = np.percentile(on_image(from_distance(distance), points)[:, 0] - 140, [2, 98])
    extents[distance] = -left, right
    print(f"from {distance:3} units: {-left:3.0f} px to the left, {right:2.0f} px to the right")
assert np.isclose(*extents[200], rtol=0.05)
assert extents[6][0] > 2 * extents[6][1]

# %% tags=["hide"] figure="bent" alt="The density of one Gaussian's samples from three distances. From far away its contours are ellipses, and from close by they crowd to one side, and leave a long tail on the other"
_, grid = plt.subplots(1, 3, figsize=(WIDTH, 2.3))
for axes, distance in zip(grid, extents, strict=True):
    density = histogram(from_distance(distance), points)
    bell = np.exp(-0.5 * (np.arange(-9, 10) / 3) ** 2)
    for along in 0, 1:
        density = np.apply_along_axis(np.convolve, along, density, bell, "same")
    density = density[30:210, :250] / density.max()
    axes.imshow(glow(density**0.6))
    axes.contour(density, [0.02, 0.14, 0.6], colors="white", linewidths=0.7, alpha=0.8)
    axes.plot(139.5, 89.5, "+", color="black", ms=8)
    axes.set_title(f"From {distance} units")
    axes.set_axis_off()
plt.show()

# %% [markdown]
# The cross is where the mean lands, and the lines join places of equal density. The near end is
# magnified and the far end shrinks, so the lines no longer share a centre, and the brightest
# place is not at the cross. No 2D Gaussian is lopsided like that.
#
# Yet from far away, the image is very nearly one. [Chapter 4](../04-ewa.md) finds that Gaussian,
# and measures how wrong it is.
