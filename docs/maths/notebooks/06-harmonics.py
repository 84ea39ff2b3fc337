# %% [markdown]
# # 6. Spherical harmonics
#
# [With one colour for each Gaussian, nothing shines](../05-over.md). We need a colour for every
# direction, in only a few numbers, since a scene may have millions of Gaussians.

# %% tags=["shared"]
from dataclasses import replace

import kernels
import numpy as np
import scenes
from course import SAMPLES, chapter

pinhole, over = chapter(1), chapter(5)

# %% [markdown]
# ## Polynomials of a direction
#
# A direction is a unit vector $\mathbf{d} = (x, y, z)$. The simplest function of it is a constant.
# Add multiples of $x$, $y$ and $z$, and one side can be brighter than the other. Products of two
# or three coordinates give finer patterns.
#
# Some products are redundant, since $x^2 + y^2 + z^2 = 1$. That leaves 1, 3, 5 and 7 new functions
# of *degree* 0, 1, 2 and 3. The *spherical harmonics* $Y_0$ to $Y_{15}$ are a standard choice of
# those 16.


# %% tags=["shared"]
def basis(directions):
    x, y, z = np.moveaxis(directions, -1, 0)
    xx, yy, zz = x * x, y * y, z * z
    terms = [
        0.28209479 * np.ones_like(x),  # degree 0
        -0.48860251 * y,  # degree 1
        0.48860251 * z,
        -0.48860251 * x,
        1.09254843 * x * y,  # degree 2
        -1.09254843 * y * z,
        0.31539157 * (2 * zz - xx - yy),
        -1.09254843 * x * z,
        0.54627422 * (xx - yy),
        -0.59004359 * y * (3 * xx - yy),  # degree 3
        2.89061144 * x * y * z,
        -0.45704580 * y * (4 * zz - xx - yy),
        0.37317633 * z * (2 * zz - 3 * xx - 3 * yy),
        -0.45704580 * x * (4 * zz - xx - yy),
        1.44530572 * z * (xx - yy),
        -0.59004359 * x * (xx - 3 * yy),
    ]
    return np.stack(terms, axis=-1)


# %% tags=["hide"] figure="basis" alt="The 16 harmonics painted on spheres, in rows of 1, 3, 5 and 7. Each row has finer patterns than the one above"
import matplotlib.pyplot as plt
from course import BLUE, GREEN, GREY, ORANGE, WIDTH, show
from matplotlib.colors import to_rgb

disc = (pinhole.pixel_centres(88, 88) - 44) / 43
radii = np.linalg.norm(disc, axis=2, keepdims=True)
bulge = np.sqrt(np.maximum(1 - radii**2, 0))
viewer = pinhole.look_at((3, 1.6, 1.9), (0, 0, 0), 30, 1, 1, up=(0, 0, 1))
painted = basis(np.dstack([disc, -bulge]) @ viewer.axes)
_, axes = plt.subplots(figsize=(WIDTH, 3.9))
for k in range(16):
    degree, value = int(k**0.5), painted[..., k, None] / 0.6
    tint = np.where(value > 0, to_rgb(ORANGE), to_rgb(BLUE))
    skin = (0.97 + np.minimum(np.abs(value), 1) * (tint - 0.97)) * (0.78 + 0.22 * bulge)
    left = 1.2 * (k - degree * degree - degree) - 0.45
    ball = np.dstack([skin, np.clip(43 * (1 - radii) + 0.5, 0, 1)])
    extent = left, left + 0.9, degree + 0.45, degree - 0.45
    axes.imshow(ball, extent=extent, interpolation="bilinear")
    axes.text(left + 0.84, degree + 0.46, f"$Y_{{{k}}}$", size=9)
for degree in range(4):
    axes.text(-5.1, degree, f"degree {degree}", va="center")
axes.text(3.2, -0.1, "positive", color=ORANGE, weight="bold")
axes.text(3.2, 0.15, "negative", color=BLUE, weight="bold")
axes.set(xlim=(-5.1, 4.35), ylim=(3.55, -0.5))
axes.set_axis_off()
plt.show()

# %% [markdown]
# The odd-looking constants make them *orthonormal*, like perpendicular unit vectors. Over the
# sphere, the square of each integrates to 1, and the product of two different ones to 0. The first
# is therefore $1 / \sqrt{4 \pi}$, since the sphere's area is $4 \pi$. To integrate, we take the
# mean over evenly spread directions, times that area.

# %%
everywhere = scenes.sphere_points(20_000)
values = basis(everywhere)
assert np.allclose(4 * np.pi * values.T @ values / len(values), np.eye(16), atol=0.00001)

# %% [markdown]
# ## From coefficients to a colour
#
# Each Gaussian stores a *coefficient* $\mathbf{h}_k$ for each harmonic, with a red, a green and a
# blue part. That is 48 numbers at degree 3. Its colour is
#
# $$\mathbf{c}(\mathbf{d}) = \max(0, \tfrac{1}{2} + \sum_k \mathbf{h}_k Y_k(\mathbf{d}))$$
#
# The half makes a Gaussian grey when all its coefficients are zero. The direction runs from the
# camera to the Gaussian's mean, in the world's axes and not the Gaussian's own. So a splat still
# has one colour in any one picture, and chapter 5's renderer needs no change.


# %% tags=["shared"]
def colours_towards(directions, harmonics):
    values = basis(directions)[..., : harmonics.shape[-2], None]
    return np.maximum(0.5 + (values * harmonics).sum(axis=-2), 0)


def shade(camera, scene):
    offsets = scene.means - camera.position
    directions = offsets / np.linalg.norm(offsets, axis=1, keepdims=True)
    return replace(scene, colours=colours_towards(directions, scene.harmonics))


# %% [markdown]
# Training will learn the coefficients from photos. Here we know the polished knot's true colours,
# and can find them directly. Just as a dot product gives a vector's part along an axis,
#
# $$\mathbf{h}_k = \int_\text{sphere} (\mathbf{c} - \tfrac{1}{2}) Y_k$$

# %%
directions = scenes.sphere_points(200)


def fit(colours):
    """From colours as (direction, Gaussian, 3) to coefficients as (Gaussian, 16, 3)."""
    sums = np.tensordot(basis(directions), colours - 0.5, axes=(0, 0))
    return 4 * np.pi * sums.swapaxes(0, 1) / len(directions)


known = np.random.default_rng(0).normal(0, 0.05, (5, 16, 3))
assert np.allclose(fit(colours_towards(directions[:, None], known)), known, atol=0.001)

harmonics = fit(scenes.glossy_colours(directions[:, None]))
knot, camera = scenes.knot(), pinhole.look_at(scenes.EYE, (0, 1.05, 0), 29, 280, 250)
truth, errors = scenes.polished(knot, camera.position), []
for degree in range(4):
    fitted = replace(knot, harmonics=harmonics[:, : (degree + 1) ** 2])
    errors.append(np.sqrt(np.mean((shade(camera, fitted).colours - truth.colours) ** 2)))
    print(f"degree {degree}: {fitted.harmonics[0].size:2} numbers, RMS error {errors[-1]:.3f}")
assert errors == sorted(errors, reverse=True)

# %% tags=["hide"] figure="degrees" alt="The knot at degrees 0 to 3, with ever clearer highlights, beside the true polished knot. A graph shows one Gaussian's brightness by direction, where each degree comes closer to the true peak"
_, grid = plt.subplots(2, 3, figsize=(WIDTH, 5.2))
shown = {f"Degree {d}": replace(knot, harmonics=harmonics[:, : (d + 1) ** 2]) for d in range(4)}
for axes, (title, scene) in zip(grid.flat, (shown | {"The truth": truth}).items(), strict=False):
    axes.imshow(np.clip(kernels.render(camera, scene), 0, 1))
    axes.set_title(title)
    axes.set_axis_off()
chosen, angles = 1500, np.linspace(-180, 180, 91)
peak = directions[scenes.glossy_colours(directions[:, None])[:, chosen, 0].argmax()]
side = np.cross(peak, (0, 1, 0)) / np.linalg.norm(np.cross(peak, (0, 1, 0)))
circle = np.outer(np.cos(np.radians(angles)), peak) + np.outer(np.sin(np.radians(angles)), side)
grid[1, 2].set_axis_off()
axes = grid[1, 2].inset_axes((0.13, 0.17, 0.85, 0.81))
true_curve = scenes.glossy_colours(circle[:, None])[:, chosen].mean(axis=1)
axes.fill_between(angles, true_curve, color=GREY, alpha=0.25, lw=0, label="truth")
for degree, colour in enumerate((GREY, GREEN, BLUE, ORANGE)):
    curve = colours_towards(circle, harmonics[chosen, : (degree + 1) ** 2]).mean(axis=1)
    axes.plot(angles, curve, color=colour, label=str(degree), lw=1.4)
axes.set(xlim=(-180, 180), ylim=(0, 1.35), yticks=[0, 0.5, 1], xticks=[-120, 0, 120])
axes.set_xlabel("degrees from its highlight")
axes.legend(loc="upper right", handlelength=0.9, labelspacing=0.2, borderaxespad=0, fontsize=9)
grid[1, 2].set_title("One Gaussian's brightness")
plt.show()

# %% [markdown]
# The shine is back, and the root mean square (RMS) error falls with each degree. But a cubic cannot
# make a narrow peak, so the highlights are broader and dimmer than the true ones. The fit also
# ripples away from the peak. On a dark surface a ripple can go below zero, which is why the
# formula has its $\max$.
#
# ## The signs are a convention
#
# Negate any harmonic, and the set is still orthonormal. Many tables leave out the minus signs that
# ours has on every odd-numbered one, which are called the *Condon–Shortley phase*. Either choice
# works, but the program that draws must agree with the one that trained. Splat files use these
# signs, in this order.
#
# The mistake is easy to miss. Degree 0 is the same either way, so the picture looks plausible, with
# its highlights in the wrong places. Dropping the signs is the same as looking from a direction
# with $x$ and $y$ negated. Pointing $\mathbf{d}$ at the camera instead negates degrees 1 and 3.

# %%
signs, degrees = (-1) ** np.arange(16), np.repeat([0, 1, 2, 3], [1, 3, 5, 7])
assert (np.sign(basis(np.array([0.28, 0.1, 0.955]))) == signs).all()  # here each polynomial is > 0
assert np.allclose(basis(everywhere * (-1, -1, 1)), signs * values)
assert np.allclose(basis(-everywhere), (-1) ** degrees * values)

# %% tags=["hide"] figure="signs" alt="The knot with the right signs, with the minus signs dropped, and with the direction reversed. The highlights move to the wrong places"
# Along z, negating x and y would change little.
side = pinhole.look_at((4.6, 3.4, 2.6), (0, 1.05, 0), 29, 280, 250)
factors = {
    "Correct": signs**2,
    "Without the minus signs": signs,
    "Direction reversed": (-1) ** degrees,
}
show(
    {
        title: kernels.render(side, replace(knot, harmonics=harmonics * factor[:, None]))
        for title, factor in factors.items()
    }
)

# %% [markdown]
# ## The real kernel
#
# The `project` stage finds each splat's colour with `colour_towards`, in
# [harmonics.h](../../../kernels/shared/gaussians/harmonics.h). It keeps it in steps of 1/65,536.
# Random coefficients test every constant and sign, and they drive some colours below zero.

# %%
for degree in range(4):
    jumble = scenes.jumble(500, degree)
    real, kept = kernels.project(camera, jumble)
    assert np.abs(real.colours - shade(camera, jumble).colours[kept]).max() < 1 / 65_536
assert (real.colours == 0).any()

glossy = replace(knot, harmonics=harmonics)
ours = over.render(camera, shade(camera, glossy))
assert np.abs(ours - kernels.render(camera, glossy)).max() < 1 / 255
print("Colours agree within 1/65,536, and the polished knot's pixels within 1/255")

# %% [markdown]
# ## The next failure: someone else's numbers
#
# Our renderer is complete, so it should draw any *capture*, as a scene of Gaussians is called. We
# take the project's sample, a cherry tree, and use the numbers just as a splat file lists them.

# %%
tree = kernels.read(SAMPLES / "blossom.spz")
print(f"scales from {tree.log_scale.min():.1f} to {tree.log_scale.max():.1f}")
print(f"opacities from {tree.logit.min():.1f} to {tree.logit.max():.1f}")

# %% tags=["hide"] figure="raw" alt="lightstudio draws a cherry tree. Its numbers taken at face value give one flat colour"
view = pinhole.look_at((0.5, 1.1, 2.8), (0, 0.55, 0), 37, 420, 250)
rows = tree.position.T, np.abs(tree.log_scale.T), tree.rotation.T, tree.logit.clip(0, 1)
raw = scenes.Scene(*rows, tree.harmonics[0].T, tree.harmonics.transpose(2, 0, 1))
show(
    {"What lightstudio draws": kernels.render(view, tree), "What we get": kernels.render(view, raw)}
)

# %% [markdown]
# A scale cannot be negative, and an opacity cannot be over 1. The file does not hold the numbers
# that we draw with, and [chapter 7](../07-ply.md) finds out what it does hold.
