# %% [markdown]
# # 2. The 2D Gaussian
#
# [Bare points](../01-pinhole.md) leave gaps, so we will draw each as a soft spot, called a *splat*.
# Soft edges let neighbours merge into one surface. This chapter stays on the image, and all its
# lengths are in pixels.

# %% tags=["shared"]
import kernels
import numpy as np
import scenes
from course import chapter

pinhole = chapter(1)

# %% [markdown]
# ## A spot with a shape
#
# The usual soft spot is the bell curve $e^{-r^2 / 2}$, where $r$ is the distance from its centre
# in *standard deviations*. But round spots are poor at anything long and thin. Small ones leave
# gaps again, and large ones blur it.
#
# So we stretch the spot by $\sigma_1$ and $\sigma_2$ along two axes, with a diagonal matrix $S$,
# and then turn it with a rotation $R$. To find $r$ at an offset $\mathbf{d}$ from the centre, we
# undo both: $r = |(RS)^{-1} \mathbf{d}|$. The bell curve then becomes the *Gaussian*
#
# $$G(\mathbf{d}) = \exp\left(-\tfrac{1}{2} \mathbf{d}^T \Sigma^{-1} \mathbf{d}\right)
# \qquad \Sigma = (RS)(RS)^T$$
#
# The symmetric matrix $\Sigma$ is its *covariance*, and its centre is its *mean*. The diagonal
# entries $a$ and $c$ are the variances across and down the image, in px², and the other entry $b$
# tilts it. The code writes the 2 × 2 inverse out.


# %% tags=["shared"]
def covariance_2d(angle, along, across):
    cos, sin = np.cos(angle), np.sin(angle)
    shape = np.array([[cos, -sin], [sin, cos]]) * [along, across]
    return shape @ shape.T


def gaussian(pixels, mean, covariance):
    dx, dy = pixels[..., 0] - mean[..., 0], pixels[..., 1] - mean[..., 1]
    a, b, c = covariance[..., 0, 0], covariance[..., 0, 1], covariance[..., 1, 1]
    return np.exp(-0.5 * (c * dx * dx - 2 * b * dx * dy + a * dy * dy) / (a * c - b * b))


# %% tags=["hide"] figure="shapes" alt="A spiral drawn with 44 Gaussians: small round ones make beads, large round ones a blur, and stretched ones a clean line"
import matplotlib.pyplot as plt
from course import WIDTH, show


def glow(level, colour=(1, 0.75, 0.3)):
    return scenes.BACKGROUND + np.minimum(level, 1)[..., None] * (colour - scenes.BACKGROUND)


turns = np.sqrt(np.linspace(12, 260, 44))
places = (74, 61) + 3.6 * turns[:, None] * np.column_stack([np.cos(turns), np.sin(turns)])
headings, canvas = turns + np.arctan(turns), pinhole.pixel_centres(280, 260) / 2
pictures = {}
shapes = {
    "44 small round spots": (1.2, 1.2),
    "44 large ones": (4.6, 4.6),
    "44 stretched ones": (4.6, 1.2),
}
for title, deviations in shapes.items():
    spots = zip(places, headings, strict=True)
    level = sum(gaussian(canvas, at, covariance_2d(turn, *deviations)) for at, turn in spots)
    pictures[title] = glow(0.85 * level)
show(pictures)

# %% [markdown]
# At two deviations along either axis, $G$ must be $e^{-2}$. If we weigh the pixels by $G$, their
# covariance in the statistical sense must be $\Sigma$. And their total, which we will call the
# spot's *energy*, must be the integral of $G$, which is $2 \pi \sqrt{\det \Sigma}$.

# %%
pixels, mean = pinhole.pixel_centres(96, 96), np.array([47.3, 48.9])
covariance = covariance_2d(np.arctan2(3, 4), along=10, across=3)
assert np.isclose(gaussian(mean + np.array([16, 12]), mean, covariance), np.exp(-2))
assert np.isclose(gaussian(mean + np.array([-3.6, 4.8]), mean, covariance), np.exp(-2))
weights = gaussian(pixels, mean, covariance)
assert np.allclose(np.cov(pixels.reshape(-1, 2).T, aweights=weights.ravel(), ddof=0), covariance)
assert np.isclose(weights.sum(), 2 * np.pi * np.sqrt(np.linalg.det(covariance)))

# %% [markdown]
# ## Where to stop
#
# A splat has an *opacity* $o$, from 0 to 1, and covers a share $\alpha = o G$ of each pixel. But
# $G$ is never zero, so every splat would have to visit every pixel. We must cut it off, and an
# early cut leaves a visible edge.
#
# An 8-bit picture has steps of 1/255, so we drop any $\alpha$ below that. Solving
# $o e^{-r^2 / 2} = 1/255$ gives the splat's reach:
#
# $$r = \sqrt{2 \ln(255 o)}$$
#
# That is 3.33 deviations for an opaque splat, and less for a faint one. The ellipse there fits in
# a box that extends $r \sqrt{a}$ to each side and $r \sqrt{c}$ up and down.

# %% tags=["shared"]
FAINTEST = 1 / 255


def alpha_at(pixels, mean, covariance, opacity):
    alpha = opacity * gaussian(pixels, mean, covariance)
    return np.where(alpha >= FAINTEST, alpha, 0)


def reach(opacity):
    return np.sqrt(2 * np.log(np.maximum(opacity / FAINTEST, 1)))


def box_of(mean, covariance, opacity):
    half = reach(opacity) * np.sqrt(covariance.diagonal())
    left, top = np.maximum(np.ceil(mean - half - 0.5), 0)
    right, bottom = np.maximum(np.floor(mean + half + 0.5), 0)
    return np.s_[int(top) : int(bottom), int(left) : int(right)]


# %%
alpha = alpha_at(pixels, mean, covariance, 0.8)
rows, columns = alpha.nonzero()
tight = np.s_[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
assert box_of(mean, covariance, 0.8) == tight
assert round(reach(1), 2) == 3.33

# %% tags=["hide"] figure="truncation" alt="One Gaussian cut at one deviation and at two, with hard edges, and at an alpha of 1/255, with no visible edge. Each has its box"
_, grid = plt.subplots(1, 3, figsize=(WIDTH, 2.3))
fine = gaussian(pinhole.pixel_centres(280, 212) / 4, np.array([35, 26.5]), covariance)
cuts = {"Cut at r = 1": 1, "At r = 2": 2, "At α = 1/255, where r = 3.33": reach(1)}
for axes, (title, cut) in zip(grid, cuts.items(), strict=True):
    axes.imshow(glow(fine * (fine >= np.exp(-cut * cut / 2))), extent=(-35, 35, 26.5, -26.5))
    half = cut * np.sqrt(covariance.diagonal())
    axes.add_patch(plt.Rectangle(-half, *2 * half, fill=False, color="#8b93a5", ls=(0, (4, 3))))
    axes.set_title(title)
    axes.set_axis_off()
plt.show()

# %% [markdown]
# ## Splats that fall between pixels
#
# We evaluate a splat only at the pixels' centres. One that is much thinner than a pixel is bright
# where it hits a centre, and vanishes where it misses. Lines break into dashes, and flicker when
# they move. This is *aliasing*.
#
# The cure is to blur each splat before we sample it. Blurring one Gaussian by another adds their
# covariances, so it costs two additions. This is the *dilation*, where $I$ is the identity:
#
# $$\Sigma' = \Sigma + 0.3 I$$
#
# A true blur would also lower the peak. The standard method leaves the opacity alone, so it
# multiplies the energy by $\sqrt{\det \Sigma' / \det \Sigma}$. The *antialiased* variant divides
# the opacity by that gain.

# %% tags=["shared"]
DILATION = 0.3  # px²


def dilate(covariance):
    return covariance + DILATION * np.eye(2)


def energy_gain(covariance):
    return np.sqrt(np.linalg.det(dilate(covariance)) / np.linalg.det(covariance))


# %% tags=["hide"] figure="dilation" alt="A fan of thin lines: broken into dashes when sampled directly, whole but too bright when dilated, and close to the exact picture when the opacity is divided by the gain"
def fan(samples, widen=False, divide=False):
    points, level = pinhole.pixel_centres(42 * samples, 42 * samples) / samples, 0
    for angle in np.radians(np.linspace(4, 86, 7)):
        thin = covariance_2d(angle, 10, 0.16)
        middle = 1.7 + 25 * np.array([np.cos(angle), np.sin(angle)])
        opacity = 1 / energy_gain(thin) if divide else 1
        level = level + alpha_at(points, middle, dilate(thin) if widen else thin, opacity)
    return glow(1.6 * level.reshape(42, samples, 42, samples).mean(axis=(1, 3)))


show(
    {
        "Each pixel's true mean": fan(8),
        "Sampled at its centre": fan(1),
        "Dilated": fan(1, widen=True),
        "Dilated, antialiased": fan(1, widen=True, divide=True),
    }
)

# %% [markdown]
# To measure both effects, we put a spot with a deviation of 0.2 px at random places, and compare
# the sum of its pixels with its true energy.

# %%
tiny, spots = 0.2**2 * np.eye(2), np.random.default_rng(0).uniform(4, 5, (2000, 1, 1, 2))
for name, drawn in ("as it is", tiny), ("dilated", dilate(tiny)):
    sums = gaussian(pixels[:9, :9], spots, drawn).sum(axis=(1, 2)) / (2 * np.pi * 0.2**2)
    print(f"{name:8}: from {sums.min():.2f} to {sums.max():.2f} times its energy")
assert np.allclose(sums, energy_gain(tiny), rtol=0.01)

# %% [markdown]
# The flicker is now under 1%, but the spot gives 8.5 times the light that it should. Training
# adapts the opacities to that gain, at the size of its photos. From farther away the splats shrink
# and the gain grows, so thin things look too thick. A scene must therefore be drawn by the variant
# that trained it, and lightstudio [does as its file says](../../reference/captures.md).
#
# ## The real kernel
#
# [ellipse.h](../../../kernels/shared/gaussians/ellipse.h) finds $\alpha$. In place of `exp` it uses
# a polynomial, which is within 0.00006 and gives the same bits on every machine. `filter_and_cull`,
# in [project.h](../../../kernels/shared/gaussians/project.h), dilates. To test that, we show it a
# ball whose image is our tiny spot.

# %%
one = scenes.Splats(mean[None], covariance[None], np.ones(1), np.array([0.8]), np.ones((1, 3)))
assert np.abs(kernels.blend(one, 96, 96)[0][..., 0] - alpha).max() < 0.00006

camera = pinhole.look_at((0, 0, 5), (0, 0, 0), 90, 100, 100)  # a unit is 10 px
real, _ = kernels.project(camera, scenes.ball((0, 0, 0), 0.02, opacity=0.8), antialiased=True)
assert np.allclose(real.covariances, dilate(tiny), atol=0.0001)
assert np.allclose(real.opacities, 0.8 / energy_gain(tiny), atol=0.0001)

# %% [markdown]
# ## The next failure: the camera moves
#
# Back to the knot. For now, a pixel takes the mean of the splats' colours, weighted by $\alpha$,
# and the background fills in where the weights add up to less than 1. That makes the knot look
# like glass, which chapter 5 will mend.


# %% tags=["shared"]
def mix(splats, width, height):
    pixels, sums = pinhole.pixel_centres(width, height), np.zeros((height, width, 4))
    for i, colour in enumerate(np.insert(splats.colours, 3, 1, axis=1)):
        splat = splats.means[i], splats.covariances[i], splats.opacities[i]
        box = box_of(*splat)
        sums[box] += alpha_at(pixels[box], *splat)[..., None] * colour
    colour, total = sums[..., :3], sums[..., 3:]
    return (colour + np.maximum(1 - total, 0) * scenes.BACKGROUND) / np.maximum(total, 1)


# %%
white, clear = kernels.blend(one, 96, 96)
assert np.allclose(mix(one, 96, 96), white + clear[..., None] * scenes.BACKGROUND, atol=0.0001)

# %% [markdown]
# We borrow ellipses that suit one view from lightstudio, and the gaps close. Then we move the
# camera. Chapter 1 tells us where the centres go, but nothing tells us how the ellipses change.

# %% tags=["hide"] figure="moved" alt="The knot drawn with ellipses, with no gaps; and from above and closer with the same ellipses, where the floor breaks into stripes and the tube into scales"
from dataclasses import replace

knot = scenes.knot()
first = pinhole.look_at(scenes.eye_at(0, 1.7), scenes.TARGET, 36, 420, 315)
second = pinhole.look_at(scenes.CLOSE_EYE, scenes.CLOSE_TARGET, 30, 420, 315)
fitted, kept = kernels.project(first, knot)
moved = replace(
    fitted, means=pinhole.to_pixels(second, pinhole.to_camera(second, knot.means[kept]))
)
show(
    {
        "Ellipses that suit this view": mix(fitted, 420, 315),
        "The same ellipses, from closer and higher": mix(moved, 420, 315),
    }
)

# %% [markdown]
# The shape has to belong to the scene, and not to the image. [Chapter 3](../03-gaussian-3d.md)
# moves it there.
