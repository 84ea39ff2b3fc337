# %% [markdown]
# # 12. Light
#
# lightstudio's `light` style draws a picture as points whose light adds up. Nothing hides anything,
# so there is no sorting, and [integer sums](../11-fixed-point.md) make the order irrelevant. Two
# questions remain: where the points go, and how to draw a wide one cheaply.
#
# ## An order in which every prefix is even
#
# A film fades a picture in by showing more and more of its points, and a draft uses fewer than the
# final render. So we want one list in which every *prefix*, the first $n$ points for any $n$,
# covers the picture evenly. Random points clump and leave holes. A grid is even only when it is
# complete.

# %%
import matplotlib.pyplot as plt
import numpy as np
from course import show
from light_kernels import brightness_at, fairy_lights, ranking, show_points, splat, trace

rng = np.random.default_rng(12)
random = rng.random((1024, 2))

# %% tags=["hide"] figure="clumps" alt="Random points form clumps and holes at any count. The first quarter of a grid covers only the top of the square."
orders = {"Random": random, "Grid": (np.mgrid[:32, :32].T.reshape(-1, 2) + 0.5) / 32}
show_points({f"{name}: first {n:,}": orders[name][:n] for name in orders for n in (256, 1024)}, 5)
plt.show()

# %% [markdown]
# Mitchell's *best-candidate* rule mends both. For each new point, try a few random places, and keep
# the one that is farthest from all earlier points. The rule does not know when we will stop, so
# every prefix is even. Distances wrap round the square's edges, so that copies of it fit side by
# side.
#
# Clumps are slow waves in the density of points, and the *power spectrum* measures them. For $n$
# points $\mathbf{p}_j$, and a wave $\mathbf{k}$ with a whole number of cycles across and down,
#
# $$P(\mathbf{k}) = \frac{1}{n} \Big| \sum_j e^{2 \pi i \mathbf{k} \cdot \mathbf{p}_j} \Big|^2 .$$
#
# Random points have a mean power of 1 at every frequency, and are called *white noise*. Points with
# almost none at low frequencies are called *blue noise*. We take "low" to mean waves longer than
# two steps of a grid of $n$ points.


# %%
def gaps(places, points):
    """The distance from each place to each point, round the edges if that is shorter."""
    return np.hypot(*((places.T[:, :, None] - points.T[:, None] + 0.5) % 1 - 0.5))


def spectrum(points, cycles):
    across, down = np.exp(2j * np.pi * cycles[:, None] * points.T[:, None])
    return np.abs(down @ across.T) ** 2 / len(points)


blue = random[:1]
while len(blue) < 1024:
    candidates = rng.random((16, 2))
    blue = np.vstack([blue, candidates[gaps(candidates, blue).min(axis=1).argmax()]])

cycles = np.arange(-64, 65)
frequency = np.hypot(cycles, cycles[:, None])
assert np.isclose(spectrum(random, cycles)[frequency > 0].mean(), 1, atol=0.03)
print("Power at low frequencies   random   best candidate   lightstudio")
for n in 64, 256, 1024:
    low = (frequency > 0) & (frequency < np.sqrt(n) / 2)
    white, ours, real = (spectrum(p[:n], cycles)[low].mean() for p in (random, blue, ranking()))
    print(f"in the first {n:<12,} {white:7.2f} {ours:16.2f} {real:13.2f}")
    assert max(ours, real) < white / 4

# %% tags=["hide"] figure="blue-noise" alt="The first 64, 256 and 1,024 best-candidate points are all evenly spread. Their power spectrum has a dark hole at low frequencies."
row = show_points({f"Blue noise: first {n:,}": blue[:n] for n in (64, 256, 1024)}, 5, more=1)
row[3].imshow(spectrum(blue, cycles) * (frequency > 0), vmin=0, vmax=3)
row[3].text(64, 64, "low", color="white", ha="center", va="center")
row[3].set_title("Power spectrum")
plt.show()

# %% [markdown]
# lightstudio's build [ranks 2²⁰ points](../../../kernels/tools/make_ranking.cpp) once, by a
# variant of this rule that draws its candidates from the less crowded places.
#
# ## More points where the picture needs them
#
# Let $\rho$ be the density that we want at a point's place, and $r$ the point's rank in the list,
# from 0. Sort the points by
#
# $$\text{priority} = \frac{r + 1/2}{\rho} .$$
#
# The points with a priority under $t$ are those with ranks under about $t \rho$. In each small
# region that is a prefix, so it is blue noise, and its length is proportional to $\rho$. No point
# has to look at its neighbours. Without the half, rank 0 would come first even in the dark.


# %%
def by_priority(points, density):
    return points[np.argsort((np.arange(len(points)) + 0.5) / density(points), kind="stable")]


ranked = ranking()[:100_000]
ramp = by_priority(ranked, lambda points: points[:, 0])[:16_000]
assert np.allclose(np.histogram(ramp[:, 0], 4, (0, 1))[0], [1000, 3000, 5000, 7000], rtol=0.02)
assert by_priority(np.array([0.01, 1]), lambda x: x)[0] == 1
assert np.array_equal(trace(1000), trace(16_000)[:1000])  # the real tracer gives prefixes too

# %% tags=["hide"] figure="portrait" alt="A portrait in 16,000 points. With random points the face is lost in grain. With blue noise it is smooth and clear."
sets = {
    "16,000 random points": by_priority(rng.random((100_000, 2)), brightness_at)[:16_000],
    "16,000 points of blue noise": by_priority(ranked, brightness_at)[:16_000],
}
show_points(sets, 1.9)
plt.show()

# %% [markdown]
# Here $\rho$ is the brightness, and all points are alike. [The real
# tracer](../../../kernels/shared/trace/sample.h) sorts by the same priority, but its density also
# favours the subject and its edges. It gives each point a weight of $1 / \rho$, so that more points
# bring more detail and no more light.
#
# ## Wide points
#
# A point that is out of focus spreads its light. As a Gaussian of deviation $\sigma$, cut off at
# $3 \sigma$, it touches about $9 \pi \sigma^2$ pixels. A blurred frame has less detail than a sharp
# one, and yet it would take hundreds of times the work.

# %%
for deviation in 1, 5, 20:
    touched = (np.hypot(*np.mgrid[-64:64, -64:64] + 0.5) < 3 * deviation).sum()
    assert np.isclose(touched, 9 * np.pi * deviation**2, rtol=0.15)
    print(f"A million points with σ = {deviation:2} px: {touched:6,} million additions")

# %% [markdown]
# So draw a wide point on a smaller image. A *pyramid* has levels $0, 1, 2, \dots$, whose cells are
# $1, 2, 4, \dots$ pixels wide. Every point becomes a *stamp* of 5 × 5 cells on the level that suits
# it. Then we double the coarsest level, add it to the next, and so on. That work is shared by all
# the points, so it does not grow with their number.
#
# **The stamp** must not flicker as its point moves, which a Gaussian sampled at so few cells would.
# For a point that is a fraction $f$ of the way through its cell, the *quadratic B-spline* gives
# that cell and its two neighbours the weights
#
# $$\tfrac12 (1 - f)^2, \qquad \tfrac34 - (f - \tfrac12)^2, \qquad \tfrac12 f^2 .$$
#
# For any $f$ they add up to 1, their mean is the point's place, and their variance is 1/4.
# Variances add under blurring, so a blur with weights $b, 1 - 2b, b$ widens that to $v = 1/4 + 2b$.


# %%
def taps(f, variance):
    b = (variance - 1 / 4) / 2
    return np.convolve([(1 - f) ** 2 / 2, 3 / 4 - (f - 1 / 2) ** 2, f**2 / 2], [b, 1 - 2 * b, b])


def moments(weights):
    """The total, the mean and the variance, with cells' centres at halves."""
    centres = np.arange(len(weights)) + 0.5
    mean = weights @ centres
    return weights.sum(), mean, weights @ (centres - mean) ** 2


for f, variance in rng.uniform((0, 0.25), (1, 0.85), (100, 2)):
    assert np.allclose(moments(taps(f, variance)), (1, 2 + f, variance))

# %% [markdown]
# **Doubling** shares each cell among four finer ones along each axis, as 1/8, 3/8, 3/8 and 1/8.
# Lengths double, and those weights have a variance of 3/4, so $v$ becomes $4v + 3/4$. Put another
# way, $v + 1/4$ is multiplied by exactly 4. To end with a variance of $\sigma^2$, a stamp on level
# $\ell$ therefore needs
#
# $$v = \frac{\sigma^2 + 1/4}{4^\ell} - \frac14 .$$
#
# We take the coarsest level on which $v$ is at least the spline's own 1/4. Then $v$ is under 7/4,
# which is what the next level's narrowest stamp amounts to. Five cells cannot hold a bell that
# wide, so the stamp stops growing at 0.85, and hands a growing share of its light to the next
# level. The mixture has the right variance, and nothing jumps as a point grows.


# %%
def doubled(image):
    for axis in 0, 1:
        wide = np.repeat(image, 2, axis)
        image = (np.roll(wide, 1, axis) + 2 * wide + np.roll(wide, -1, axis)) / 8
    return image


def stamp(levels, level, place, variance, light):
    (x, y), (across, down) = np.divmod(place / 2**level, 1)
    cells = levels[level][int(y) - 2 : int(y) + 3, int(x) - 2 : int(x) + 3]
    cells += light * np.outer(taps(down, variance), taps(across, variance))


def draw(places, variances, side=256):
    levels = [np.zeros((side >> level, side >> level)) for level in range(6)]
    for place, variance in zip(places, variances, strict=True):
        level = int(np.log2(2 * (variance + 1 / 4)) / 2)
        v = (variance + 1 / 4) / 4**level - 1 / 4
        share = max(v - 0.85, 0) / (7 / 4 - 0.85)
        stamp(levels, level, place, min(v, 0.85), 1 - share)
        stamp(levels, level + 1, place, 1 / 4, share)
    for level in 4, 3, 2, 1, 0:
        levels[level] += doubled(levels[level + 1])
    return levels


worst = 0
for deviation in np.geomspace(0.5, 20, 30):
    places, variances = rng.uniform(120, 136, (1, 2)), [deviation**2]
    ours, real = draw(places, variances)[0], splat(places, variances, (256, 256))[..., 0]
    assert np.allclose(moments(ours.sum(axis=0)), (1, places[0, 0], deviation**2))
    worst = max(worst, np.abs(ours - real).max() / real.max())
assert worst < 0.02
print(f"From 0.5 to 20 px, the real kernel is within {worst:.1%} of the peak at every pixel.")

# %% tags=["hide"] figure="pyramid" alt="A stamp of five by five cells on level 3 is doubled three times, and becomes a smooth round blob that matches the real kernel's."
place, variance = np.array([[124.8, 123.4]]), [64.0]
levels, panels = draw(place, variance), {}
for level in 3, 2, 1, 0:
    part = levels[level][96 >> level : 152 >> level, 96 >> level : 152 >> level]
    panels["Stamp on level 3" if level == 3 else f"Doubled to level {level}"] = part
panels["The real kernel"] = splat(place, variance, (256, 256))[96:152, 96:152, 0]
show({title: (part / part.max()) ** 0.7 for title, part in panels.items()})

# %% [markdown]
# A point now costs at most two stamps, or 50 cells, whatever its size. [The real
# stamp](../../../kernels/shared/points/stamp.h) differs from ours because it rounds its weights to
# 256ths along each axis. It rounds their running total, so they add up to exactly 2¹⁶, and no light
# is gained or lost. [The real doubling](../../../kernels/shared/composite/pyramid.h) makes bloom in
# the same pass.
#
# ## What still fails
#
# A stamp has the right light, centre and width, but not the right shape. A lens turns a point that
# is out of focus into a disc, and ours is a smudge.

# %% tags=["hide"] figure="discs" alt="Strings of coloured lamps that run out of focus. As stamps they melt into smudges. As discs they look as they would through a lens."
show({"As stamps": fairy_lights(False), "As discs of the same variance": fairy_lights(True)})

# %% [markdown]
# That hardly shows among a million overlapping points, but a lone bright one gives it away. So
# lightstudio draws the first 1,024 points again, as [true
# discs](../../../kernels/shared/points/disc.h), which it calls *stars*. They are a prefix, so they
# are already spread over the whole picture. The other points remain smudges.
#
# The course ends here. [How it works](../../internals/how-it-works.md) follows a whole film through
# these stages, and [Extending lightstudio](../../internals/extending.md) shows how to add your own.
