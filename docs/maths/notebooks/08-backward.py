# %% [markdown]
# # 8. The backward pass
#
# We can [draw a capture](../07-ply.md), but its numbers have to be found from photos. We start with
# a smaller task: make 250 flat splats look like one photo.
#
# Each splat is a row of a table, with ten numbers: its mean, a 2 × 2 *shape* $M$, the logit of its
# opacity, and its colour. Its covariance is $MM^T$ plus the dilation, and its opacity is the
# sigmoid of the logit, so any numbers give a valid splat. The first row is the nearest.

# %% tags=["shared"]
import numpy as np
from course import chapter
from scenes import BACKGROUND, Splats

pinhole, flat, over = chapter(1), chapter(2), chapter(5)


def splats_of(table):
    shapes, opacities = table[:, 2:6].reshape(-1, 2, 2), 1 / (1 + np.exp(-table[:, 6]))
    depths = np.arange(len(table))
    return Splats(table[:, :2], flat.dilate(shapes @ shapes.mT), depths, opacities, table[:, 7:])


def draw(table, side):
    colour, transmittance = over.blend(splats_of(table), side, side)
    return colour + transmittance[..., None] * BACKGROUND


# %%
from training_kernels import coffee, random_splats, real_adam, real_sums, stand_up

photo, guess = coffee(), random_splats(250, 200, sizes=(3, 14))

# %% tags=["hide"] figure="guess" alt="A photo of a cup of coffee, and a jumble of splats"
import matplotlib.pyplot as plt
from course import WIDTH
from training_kernels import outline, panels

panels({"The photo": photo, "250 random splats": draw(guess, 200)})
plt.show()

# %% [markdown]
# The *loss* $L$ says how wrong a picture is: half the sum, over its pixels, of
# $|C - \text{photo}|^2$, where $C$ is the pixel's colour. To lower it we need its *gradient*, which
# is its derivative by every number in the table. Finite differences would draw the picture twice
# for each number, which is 5,000 times. The chain rule finds them all for about the cost of a few
# drawings, by working back from the loss. That is the *backward pass*.
#
# We write $\bar{x}$ for $\partial L / \partial x$, and the code says `by_x`. The first is easy:
# $\bar{C} = C - \text{photo}$.
#
# ## Back through the over operator
#
# [Chapter 5](../05-over.md) gave splat $i$ the weight $w_i = \alpha_i T_i$, where the transmittance
# $T_i$ is the product of $1 - \alpha$ over the nearer splats. Split the pixel at that splat, whose
# colour is $c_i$:
#
# $$C = (\text{nearer splats}) + w_i c_i + B_i$$
#
# $B_i$ is all that is added behind it, including the background. Raising $\alpha_i$ does two
# things. It adds more of $c_i$, and it dims $B_i$, whose every term has the factor $1 - \alpha_i$.
# So $\partial C / \partial \alpha_i = T_i c_i - B_i / (1 - \alpha_i)$. Alpha is an exponential, so
# it is handier to have the gradient by its logarithm, $h_i = \alpha_i \bar{\alpha}_i$:
#
# ```math
# h_i = \bar{C} \cdot \left(w_i c_i - \frac{\alpha_i}{1 - \alpha_i} B_i\right)
# \qquad \bar{c}_i = \sum_{\text{pixels}} w_i \bar{C}
# ```
#
# The division is safe because opacity stays below 1. We get $B_i$ by taking what has been drawn so
# far away from the finished pixel. The code works on every splat and every pixel at once, so it
# never stops early.


# %% tags=["shared"]
def forward(splats, pixels):  # alpha and the weights have the shape (splats, pixels)
    each = splats.means[:, None], splats.covariances[:, None], splats.opacities[:, None]
    alpha = flat.alpha_at(pixels, *each)
    after = np.cumprod(1 - alpha, axis=0)
    weights = after * alpha / (1 - alpha)
    return alpha, weights, weights.T @ splats.colours + after[-1, :, None] * BACKGROUND


def over_backward(colours, alpha, weights, picture, by_picture):
    own = weights * (colours @ by_picture.T)
    behind = (picture * by_picture).sum(axis=1) - own.cumsum(axis=0)
    return own - alpha / (1 - alpha) * behind, weights @ by_picture  # h, and by the colours


# %% [markdown]
# ## Back through the Gaussian
#
# At an offset $\mathbf{d}$ from the mean $\mu$, a splat of opacity $o$ has
# $\log \alpha = \log o - \tfrac{1}{2} \mathbf{d}^T \Sigma^{-1} \mathbf{d}$. Differentiate that,
# using the rule that a small change $E$ in $\Sigma$ changes its inverse by
# $-\Sigma^{-1} E \Sigma^{-1}$. Then multiply by $h$, and sum over the pixels:
#
# ```math
# \overline{\log o} = \sum h \qquad \bar{\mu} = \Sigma^{-1} \sum h \mathbf{d}
# \qquad \bar{\Sigma} = \tfrac{1}{2} \Sigma^{-1}
# \left(\sum h \mathbf{d} \mathbf{d}^T\right) \Sigma^{-1}
# ```
#
# These three sums are the total of $h$, and its first and second *moments*. Two short steps reach
# the table: $\bar{M} = 2 \bar{\Sigma} M$, and the logit's gradient is $(1 - o) \sum h$.


# %% tags=["shared"]
def moments(means, pixels, h):
    offsets = pixels.T.copy() - means[..., None]
    weighted = h[:, None] * offsets
    return h.sum(axis=1), weighted.sum(axis=2), weighted @ offsets.mT


def backward(splats, pixels, wanted):
    alpha, weights, picture = forward(splats, pixels)
    h, by_colours = over_backward(splats.colours, alpha, weights, picture, picture - wanted)
    total, first, second = moments(splats.means, pixels, h)
    inverse = np.linalg.inv(splats.covariances)
    by_means, by_covariances = (inverse @ first[..., None])[..., 0], inverse @ second @ inverse / 2
    return by_means, by_covariances, total * (1 - splats.opacities), by_colours, h


def gradient(table, pixels, wanted):
    by_means, by_covariances, by_logits, by_colours, _ = backward(splats_of(table), pixels, wanted)
    by_shapes = 2 * by_covariances @ table[:, 2:6].reshape(-1, 2, 2)
    return np.column_stack([by_means, by_shapes.reshape(-1, 4), by_logits, by_colours])


# %% [markdown]
# Each sum answers one kind of mistake. Below, the black outline is our splat, and the dashed one is
# the splat in the photo. Red pixels have a negative $h$, so they ask for more alpha. Blue ones ask
# for less.

# %% tags=["hide"] figure="moments" alt="Three maps of h around a splat. A faint splat is red all over, a misplaced one is red on one side and blue on the other, and a misshapen one has four lobes"
ours = np.array([[32, 32, 9, 0, 0, 9, 0, 1, 1, 1.0]])
changes = {
    "Too faint: the total": [0, 0, 0, 0, 0, 0, 0.8, 0, 0, 0],
    "Misplaced: the first moment": [5, -3, 0, 0, 0, 0, 0, 0, 0, 0],
    "Misshapen: the second moment": [0, 0, 0.7, -3.5, -3.5, 0.7, 0, 0, 0, 0],
}
_, grid = plt.subplots(1, 3, figsize=(WIDTH, 2.8))
for axes, (title, change) in zip(grid, changes.items(), strict=True):
    wanted = draw(ours + change, 64).reshape(-1, 3)
    h = backward(splats_of(ours), pinhole.pixel_centres(64, 64).reshape(-1, 2), wanted)[-1]
    most = 1.15 * np.abs(h).max()
    axes.imshow(h.reshape(64, 64), cmap="RdBu", vmin=-most, vmax=most)
    outline(axes, splats_of(ours), "black", 2, linewidths=1.3)
    outline(axes, splats_of(ours + change), "black", 2, linewidths=1.3, linestyles="--")
    axes.set(title=title, xlim=(5.5, 57.5), ylim=(57.5, 5.5))
    axes.set_axis_off()
plt.show()

# %% [markdown]
# ## Is it right?
#
# Finite differences are too slow to train with, but they make a good test. Here they use chapter
# 5's renderer, on eight overlapping splats. lightstudio's `blend_backward` stage adds up the same
# [moments](../../../kernels/shared/train/sums.h) and colour sums, so we compare those too.


# %% tags=["shared"]
def finite_differences(loss, table):
    nudges = 1e-6 * np.eye(table.size).reshape(-1, *table.shape)
    return np.reshape([loss(table + one) - loss(table - one) for one in nudges], table.shape) / 2e-6


def agree(ours, theirs, share):  # in every column, to within a share of its largest value
    return np.all(np.abs(ours - theirs) <= share * np.abs(theirs).max(axis=0))


# %%
few, tiny = random_splats(8, 20, sizes=(2, 5)), photo[::10, ::10]
splats, pixels = splats_of(few), pinhole.pixel_centres(20, 20).reshape(-1, 2)
slopes = finite_differences(lambda table: ((draw(table, 20) - tiny) ** 2).sum() / 2, few)
assert agree(gradient(few, pixels, tiny.reshape(-1, 3)), slopes, 1e-6)

*_, by_colours, h = backward(splats, pixels, tiny.reshape(-1, 3))
sums = *moments(splats.means, pixels, h), by_colours
for ours, real in zip(sums, real_sums(splats, draw(few, 20) - tiny), strict=True):
    assert agree(ours, real, 0.002)

# %% [markdown]
# We match finite differences to a millionth, and the kernel, whose exponential is only approximate,
# to 0.2%. The usual method walks each pixel's splats from back to front, and divides to recover
# each $T_i$. [lightstudio](../../../kernels/shared/gaussians/blend.h) goes from front to back, as
# we did, so it meets exactly the transmittances that it drew with.
#
# ## Walking downhill
#
# *Gradient descent* subtracts the gradient times a *learning rate*, again and again. To save time,
# each step looks at only 256 random pixels. The rate falls to zero towards the end, so that the
# noise of that sample dies away. We also round the gradient. Training would otherwise magnify the
# last-digit differences between processors, and your result might not match this page.


# %% tags=["shared"]
def cooling(step, steps):
    return min(1, 3 - 3 * step / steps)


# %%
assert [cooling(step, 6) for step in range(3, 7)] == [1, 1, 0.5, 0]
centres = pinhole.pixel_centres(200, 200)


def fit(table, rates, direction, steps):
    random, state = np.random.default_rng(0), np.zeros((2, *table.shape))
    for step in range(1, steps + 1):
        x, y = random.integers(200, size=(2, 256))
        slope = gradient(table, centres[y, x], photo[y, x]).round(4)
        table = table - rates * cooling(step, steps) * direction(slope, state, step)
    return table


slow, wild = (fit(guess, rate, lambda slope, *_: slope, n) for rate, n in [(1, 150), (5, 4)])
print(f"At a rate of 1, a typical mean moves {np.median(abs(slow - guess)[:, :2]):.2f} px")

# %% tags=["hide"] figure="descent" alt="Gradient descent gives a lumpy blur at a rate of 1, and garish blotches at a rate of 5"
panels({"A rate of 1, for 150 steps": draw(slow, 200), "A rate of 5, for 4 steps": draw(wild, 200)})
plt.show()

# %% [markdown]
# At the low rate, the splats change colour but hardly move. A mean has pixels to travel and a
# colour only tenths, yet the colour has the larger gradient. At the high rate, the colours
# overshoot further at every step. A rate for each column would still be a compromise, since a large
# splat gets larger gradients than a small one.
#
# ## Adam
#
# *Adam* divides each number's gradient $g$ by its own typical size. It keeps two running means:
# $m$, the *momentum*, averages $g$ over about 10 steps, and $v$ averages $g^2$ over about 1,000.
#
# ```math
# m \leftarrow m + 0.1 (g - m) \qquad v \leftarrow v + 0.001 (g^2 - v)
# \qquad \text{direction} = \frac{m / (1 - 0.9^t)}{\sqrt{v / (1 - 0.999^t)}}
# ```
#
# Both means start at zero, and the divisors make up for that at step $t$. A steady gradient of any
# size then gives a direction of ±1, so a rate is roughly how far a number may move in one step.
# lightstudio's [`update` stage](../../../kernels/shared/train/update.h) takes the same steps.


# %% tags=["shared"]
def adam(slope, state, step):
    state[0] += 0.1 * (slope - state[0])
    state[1] += 0.001 * (slope**2 - state[1])
    return state[0] / (1 - 0.9**step) / np.sqrt(state[1] / (1 - 0.999**step) + 1e-16)


# %%
steady, noisy = np.tile([0.001, -1, 1000], (20, 1)), np.random.default_rng(0).normal(size=(20, 3))
for series, expected in (steady, np.sign(steady)), (noisy, real_adam(noisy)):
    state = np.zeros((2, 3))
    assert agree([adam(slope, state, t) for t, slope in enumerate(series, 1)], expected, 0.001)

rates = np.repeat([0.7, 0.5, 0.1, 0.03], [2, 4, 1, 3])  # mean, shape, logit and colour
early, fitted = fit(guess, rates, adam, 150), fit(guess, rates, adam, 1000)

# %% tags=["hide"] figure="adam" alt="Adam's fit after 150 steps and after 1,000, and the splats' outlines, which follow the rims of the cup and the saucer"
picture = draw(fitted, 200)
grid = panels(
    {"150 steps of Adam": draw(early, 200), "1,000 steps": picture, "Their outlines": 0 * picture}
)
splats = splats_of(fitted)
lines = np.column_stack([splats.colours.clip(0, 1) * 0.75 + 0.25, splats.opacities])
outline(grid[2], splats, lines, 1, linewidths=0.7)
plt.show()

# %% [markdown]
# Nothing told the splats about edges, but they have stretched along the rims. The usual measure of
# a fit is its *PSNR*, in decibels. Each 10 dB more is a tenth of the mean squared error.


# %% tags=["shared"]
def psnr(picture, photo):
    return -10 * np.log10(np.mean((picture.clip(0, 1) - photo) ** 2))


# %%
decibels = [psnr(draw(table, 200), photo) for table in (guess, slow, early, fitted)]
print("Guess {:.1f} dB, descent {:.1f} dB, Adam {:.1f} dB and then {:.1f} dB".format(*decibels))
assert decibels == sorted(decibels)
assert np.isclose(psnr(np.full(3, 0.6), 0.5), 20)

# %% [markdown]
# ## The next failure: one photo has no depth
#
# Stand each splat up in space, at any depth that keeps their order. From the photo's own camera,
# nothing changes. Then move the camera to the side.

# %%
camera, scene = stand_up(splats_of(fitted), 200)
assert np.abs(over.render(camera, scene) - draw(fitted, 200)).max() < 0.005

# %% tags=["hide"] figure="side" alt="The fitted cup from 10 and 40 degrees to the side, where it falls apart into streaks"
views = {}
for title, degrees in ("From 10° to the side", 10), ("From 40° to the side", 40):
    eye = 4 * np.sin(np.radians(degrees)), 0, 4 - 4 * np.cos(np.radians(degrees))
    aside = pinhole.look_at(eye, (0, 0, 4), np.degrees(2 * np.arctan(0.25)), 200, 200, (0, -1, 0))
    views[title] = over.render(aside, scene)
panels(views)
plt.show()

# %% [markdown]
# There never was a cup. Only photos from several places can say how far away a Gaussian is, so the
# gradient must reach back through the camera. That is [chapter 9](../09-training.md).
