# %% [markdown]
# # 9. Training
#
# [One photo has no depth](../08-backward.md), so we take 24, from known cameras all round the knot.
# A Gaussian in the wrong place may suit one of them, but not the others.
#
# The table now has a row for each Gaussian in space, with the numbers that [a PLY](../07-ply.md)
# stores, and harmonics of degree 1. Finding real photos' cameras also gives a few points on their
# surfaces, and some wrong ones. So we start from 64 balls, of which 16 are strays.

# %%
import kernels
import numpy as np
import training_kernels as real
from course import chapter
from scenes import Scene

pinhole, solid, ewa, over, harmonics, by_hand = map(chapter, (1, 3, 4, 5, 6, 8))
(cameras, photos), start = real.knot_photos(), real.first_table()


def scene_of(table):
    means, log_scales, quaternions, logits, terms = np.split(table, [3, 6, 10, 11], axis=1)
    opacities = 1 / (1 + np.exp(-logits[:, 0]))
    return Scene(means, np.exp(log_scales), quaternions, opacities, None, terms.reshape(-1, 4, 3))


def draw(camera, table):
    return over.render(camera, harmonics.shade(camera, scene_of(table)))


# %% tags=["hide"] figure="photos" alt="Three photos of a knot on a tiled floor, and the 64 blurred balls that training starts from"
import matplotlib.pyplot as plt
from course import ORANGE, WIDTH, show

views = {"From behind": photos[2], "From the side": photos[1], "From the front": photos[0]}
show(views | {"The start, from the front": draw(cameras[0], start)})

# %% [markdown]
# ## Back through the camera
#
# Chapter 8 gave the gradient by each splat's mean $\mu$, covariance $\Sigma$, logit and colour. As
# there, a bar means the loss's gradient by something. Now we undo the chapters that made the splat.
#
# **Shape.** A Gaussian's three scaled axes $\mathbf{a}_k$ are the columns of $A = RS$, from
# [chapter 3](../03-gaussian-3d.md). On the image they become $M = JWA$, where $W$ turns the world
# to the camera and $J$ is [the Jacobian](../04-ewa.md). Then $\Sigma = MM^T$ plus the dilation, so
#
# ```math
# \bar{M} = 2 \bar{\Sigma} M \qquad \bar{A} = (JW)^T \bar{M}
# \qquad \overline{\log s_k} = \mathbf{a}_k \cdot \bar{\mathbf{a}}_k
# ```
#
# The last holds because raising the logarithm of a scale $s_k$ stretches its axis in proportion.
#
# **Rotation.** A small turn, by an angle $|\theta|$ about the vector $\theta$, moves each axis by
# $\theta \times \mathbf{a}_k$. So the gradient by $\theta$ is a torque, $\tau$. The same turn moves
# the quaternion $q = (w, \mathbf{v})$ by half of
# $(-\theta \cdot \mathbf{v}, w \theta + \theta \times \mathbf{v})$, and changing its length does
# nothing. The gradient by $q$ must predict the same change in the loss, so
#
# ```math
# \tau = \sum_k \mathbf{a}_k \times \bar{\mathbf{a}}_k
# \qquad \bar{q} = \frac{2}{|q|^2} (-\tau \cdot \mathbf{v}, w \tau + \tau \times \mathbf{v})
# ```
#
# **Position.** Moving the Gaussian moves its splat, by $JW$ with no clamp. It also changes $J$
# itself, in two ways. At a depth $z$, the last column of $J$ is the image's centre minus $\mu$,
# over $z$, so it follows $\mu$, unless it is clamped. And all of $J$ shrinks as $1 / z$, which acts
# as shrinking all three scales does. With $\mathbf{f}$ as the camera's forward axis, the gradient
# by the position $\mathbf{x}$ is
#
# ```math
# \bar{\mathbf{x}} = (JW)^T \left(\bar{\mu} - \frac{\bar{M} A^T \mathbf{f}}{z}\right)
# - \frac{\mathbf{f}}{z} \sum_k \overline{\log s_k}
# ```


# %%
def shape_backward(camera, scene, by_means, by_covariances):
    seen, forward = pinhole.to_camera(camera, scene.means), camera.axes[2]
    clamped, depths = ewa.clamp_to_view(camera, seen), seen[:, 2:]
    to_image = ewa.jacobian(camera, clamped) @ camera.axes
    axes = solid.rotation(scene.quaternions) * scene.scales[:, None]
    by_shapes = 2 * by_covariances @ to_image @ axes
    by_axes = to_image.mT @ by_shapes
    by_logs = (axes * by_axes).sum(axis=1)

    torques, q = np.cross(axes.mT, by_axes.mT).sum(axis=1), scene.quaternions
    by_w, by_v = -np.vecdot(torques, q[:, 1:]), q[:, :1] * torques + np.cross(torques, q[:, 1:])
    by_quaternions = 2 * np.column_stack([by_w, by_v]) / np.vecdot(q, q)[:, None]

    by_pixels = by_means - (clamped == seen)[:, :2] * (by_shapes @ axes.mT @ forward) / depths
    by_positions = (by_pixels[:, None] @ ewa.jacobian(camera, seen) @ camera.axes)[:, 0]
    by_positions -= forward / depths * by_logs.sum(axis=1, keepdims=True)
    return by_positions, by_logs, by_quaternions


# %% [markdown]
# **Colour.** A colour is [a sum of coefficients times basis functions](../06-harmonics.md), so each
# coefficient's gradient is its basis function times the colour's gradient. A channel that was
# clamped to 0 gets none. Moving the Gaussian also turns the unit vector $\mathbf{u}$ from the
# camera, though only sideways, and less at a greater distance $r$. That adds
# $(\bar{\mathbf{u}} - (\mathbf{u} \cdot \bar{\mathbf{u}}) \mathbf{u}) / r$ to $\bar{\mathbf{x}}$.


# %%
def colour_backward(camera, scene, by_colours):
    distances = np.linalg.norm(scene.means - camera.position, axis=1, keepdims=True)
    u, by_colours = (scene.means - camera.position) / distances, by_colours * (scene.colours > 0)
    slopes = harmonics.basis(np.eye(3))[:, 1:4].T  # the basis of degree 1 is linear in u
    by_u = np.vecdot(scene.harmonics[:, 1:], by_colours[:, None]) @ slopes
    by_terms = harmonics.basis(u)[:, :4, None] * by_colours[:, None]
    return (by_u - np.vecdot(u, by_u)[:, None] * u) / distances, by_terms.reshape(-1, 12)


def gradient(camera, table, pixels, wanted):  # every Gaussian must be in front of the camera
    scene = harmonics.shade(camera, scene_of(table))
    splats = ewa.project(camera, scene)
    order = np.argsort(splats.depths, kind="stable")
    parts = by_hand.backward(splats.only(order), pixels, wanted)
    by_means, by_covariances, by_logits, by_colours, h = (one[order.argsort()] for one in parts)
    by_positions, by_logs, by_quaternions = shape_backward(camera, scene, by_means, by_covariances)
    by_turning, by_terms = colour_backward(camera, scene, by_colours)
    columns = by_positions + by_turning, by_logs, by_quaternions, by_logits, by_terms
    return np.column_stack(columns), splats, h


# %% [markdown]
# We test all 23 columns, on six Gaussians, some with a clamped Jacobian or colour. They match
# finite differences to a millionth, and lightstudio's [`update`
# stage](../../../kernels/shared/train/update.h) to 0.2%. Its
# [`project_backward`](../../../kernels/shared/gaussians/project.h) takes the same route as ours.

# %%
camera, few, noise = real.awkward_case()
pixels = pinhole.pixel_centres(camera.width, camera.height).reshape(-1, 2)
slope, splats, h = gradient(camera, few, pixels, noise.reshape(-1, 3))
slopes = by_hand.finite_differences(lambda one: ((draw(camera, one) - noise) ** 2).sum() / 2, few)
assert by_hand.agree(slope, slopes, 1e-6)
real_slope, real_scores = real.real_gradient(camera, few, draw(camera, few) - noise)
assert by_hand.agree(slope, real_slope, 0.002)

# %% [markdown]
# ## Too few, and in the wrong places
#
# Training is chapter 8's loop, with a different photo at each step, and a rate each for position,
# scale, rotation, opacity, colour and the higher harmonics. We judge the result from a 25th camera,
# which training never uses.

# %%
STEPS, RATES = 720, np.repeat([0.005, 0.025, 0.02, 0.15, 0.04, 0.004], [3, 3, 4, 1, 3, 9])
centres = pinhole.pixel_centres(cameras[0].width, cameras[0].height)


def train(after_step):
    random = np.random.default_rng(0)
    state = np.array([start, 0 * start, 0 * start])  # the table, and Adam's two means
    for step in range(1, STEPS + 1):
        camera, photo = cameras[step % 24], photos[step % 24]
        x, y = random.integers((camera.width, camera.height), size=(384, 2)).T
        slope, splats, h = gradient(camera, state[0], centres[y, x], photo[y, x])
        rates = RATES * by_hand.cooling(step, STEPS)
        state[0] -= rates * by_hand.adam(slope.round(4), state[1:], step)
        state = after_step(state, step, splats, h)
    return state[0]


fixed, unseen = train(lambda state, *_: state), real.camera_at(8, 2.6)

# %% tags=["hide"] figure="fixed" alt="The unseen photo, the fit with 64 Gaussians, whose floor is a few streaks, and their outlines, with the faded ones in red"
truth, scene = real.photo_from(unseen), harmonics.shade(unseen, scene_of(fixed))
seen, faded = ewa.project(unseen, scene), scene.opacities < 0.1
titles = "The unseen photo", "64 Gaussians, trained", f"In red: {faded.sum()} of opacity under 0.1"
grid = real.panels(dict(zip(titles, (truth, draw(unseen, fixed), truth / 4), strict=True)), 2.65)
real.outline(grid[2], seen.only(~faded), "#cbd5e1", linewidths=0.6)
real.outline(grid[2], seen.only(faded), "#ff4d67", linewidths=1.4)
plt.show()

# %% [markdown]
# The knot is now solid, but a few streaks stand in for the whole floor. Meanwhile, other Gaussians
# have faded and do almost nothing. A gradient can only adjust the Gaussians that there are. It
# cannot make a new one, or carry an idle one across the scene.
#
# ## Pruning and densifying
#
# So for part of the run, every 50 steps, we *prune* those with an opacity under 0.1, and *densify*
# by splitting some others in two.
#
# Which should split? A splat that covers several squares of the floor has pixels that want more of
# it, and others that want less. These cancel in its gradient, so its *score* adds up chapter 8's
# $h$ without signs. Dividing by its width, $(\det \Sigma)^{1/4}$, makes that a pull on its mean.
# Then we draw lots, with chances in proportion to the squared score. To do so, divide an
# exponential random number by each squared score, and take the smallest results.
#
# The two halves should look roughly like their parent, so that little progress is lost. They lie
# along its longest axis, 0.9 deviations to each side, and are shorter, slightly thinner and
# fainter. The constants are [lightstudio's](../../../kernels/shared/train/densify.h).


# %%
def scores_of(splats, h):
    return np.abs(h).sum(axis=1) / np.linalg.det(splats.covariances) ** 0.25


def densify(state, scores, count, random):
    kept = np.flatnonzero(scene_of(state[0]).opacities >= 0.1)
    kept = kept[np.argsort(random.exponential(size=len(kept)) / (scores[kept] ** 2 + 1e-12))]
    split, whole = np.split(kept, [count - len(kept)])
    parents, halves = scene_of(state[0, split]), state[:, split]
    longest = np.eye(3)[parents.scales.argmax(axis=1)]
    offsets, reaches = np.zeros_like(halves), longest * parents.scales
    offsets[0, :, :3] = np.vecdot(solid.rotation(parents.quaternions), reaches[:, None])
    halves[0, :, 3:6] -= np.where(longest, 0.45, 0.08)
    halves[0, :, 10] = -np.log(1 / (0.65 * parents.opacities) - 1)
    halves[1], halves[2] = 0, 0.15 * halves[2]  # no momentum, and smaller gradients to come
    return np.hstack([state[:, whole], halves - 0.9 * offsets, halves + 0.9 * offsets])


# %% tags=["hide"] figure="split" alt="A long Gaussian, and the two halves that replace it, which together cover the same place"
parent = np.zeros((3, 1, 23))
parent[0, 0, 3:14] = -0.5, -1.4, -1.4, 1, 0, 0, 0.15, 3, 1.8, 0.9, -0.4
close = pinhole.look_at((0, 0, 12), (0, 0, 0), 8, 240, 112)
pair = densify(parent, np.ones(1), 2, np.random.default_rng(0))[0]
grid = real.panels({"A parent": draw(close, parent[0]), "Its two halves": draw(close, pair)}, 2.1)
for axes, table in zip(grid, (parent[0], pair), strict=True):
    real.outline(axes, ewa.project(close, scene_of(table)), "white", linewidths=0.9)
plt.show()

# %% [markdown]
# Our scores match those that `update` keeps. When they leave no doubt about which to split, the
# real `densify` stage gives the same Gaussians as ours. When half of a crowd scores twice as much
# as the rest, both give that half about four splits in five.

# %%
assert by_hand.agree(scores_of(splats, h), real_scores, 0.002)

random, (state, scores) = np.random.default_rng(0), real.awkward_state()
ours, theirs = densify(state, scores, 96, random), real.real_densify(state, scores, 96)
assert np.allclose(*(one[:, one[0, :, 0].argsort()] for one in (ours, theirs)), atol=1e-3)

each, splits = 10_240, 1024  # copies of two Gaussians, which their red in column 11 tells apart
case = np.repeat(state[:, -2:], each, axis=1), np.repeat([1, 2], each), 2 * each + splits
for new in densify(*case, random), real.real_densify(*case):
    gained = np.isclose(new[0, :, 11], state[0, -1, 11]).sum() - each
    assert abs(gained / splits - 0.8) < 0.04

# %% [markdown]
# Now we grow to 384 Gaussians. [The real trainer](../../../lightstudio/train/trainer.py) gets the
# same start and steps. It does worse than ours on so tiny a budget, but it is quick enough to
# afford 2,048.

# %%
counts, recent = {100 + 50 * n: round(64 * 6 ** (n / 7)) for n in range(1, 8)}, []


def grow(state, step, splats, h):
    recent.append(scores_of(splats, h))
    if step in counts:
        state = densify(state, sum(recent), counts[step], random)
        recent.clear()
    return state


grown, trained = train(grow), real.real_training(cameras, start, STEPS, 2048)
results = draw(unseen, fixed), draw(unseen, grown), kernels.render(unseen, trained)
before, after, theirs = (by_hand.psnr(picture, real.photo_from(unseen)) for picture in results)
print(f"Fixed {before:.1f} dB, densified {after:.1f} dB, lightstudio {theirs:.1f} dB")
assert min(after, theirs) > before + 3

# %% tags=["hide"] figure="grown" alt="With 64 Gaussians the floor is streaks. With our 384 and lightstudio's 2,048, it has squares"
titles = (
    "Ours, with 64",
    f"Ours, grown to {len(grown)}",
    f"lightstudio's, grown to {len(trained):,}",
)
show(dict(zip(titles, results, strict=True)))

# %% [markdown]
# The floor's squares are back. lightstudio differs from our loop in a few ways. Its loss mixes the
# absolute error with SSIM, which compares local contrast. It adds a small cost for opacity, so that
# idle Gaussians keep fading, and prunes at 0.01. It also draws a random background at each step, so
# that surfaces must be opaque, and for that we gave it cut-out photos. The original method clones
# small Gaussians and resets opacities, and lightstudio does neither. [The
# manual](../../reference/training.md#the-method) lists every departure.
#
# ## The next failure: nearly all the work is wasted
#
# Our `forward` works out an alpha for every Gaussian at every pixel. How many of those matter?

# %%
splats = ewa.project(unseen, harmonics.shade(unseen, scene_of(grown)))
pixels = centres[::4, ::4].reshape(-1, 2)
reached = by_hand.forward(splats, pixels)[0] > 0
print(f"{1 - reached.mean():.0%} of the alphas are zero")
alphas = 232_800 * 1008 * 756
print(f"A step of a real scene has {alphas / 1e9:.0f} billion: {alphas / 1e8 / 60:.0f} minutes")

# %% tags=["hide"] figure="waste" alt="Only a few of the 384 Gaussians reach one marked pixel, and a table of Gaussians against pixels is nearly empty"
_, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 3.1), width_ratios=(1, 1.5))
spot = np.array([[62.5, 118.5]])
own = by_hand.forward(splats, spot)[0][:, 0] > 0
left.imshow(results[1].clip(0, 1) / 3)
real.outline(left, splats.only(~own), "#94a3b8", linewidths=0.3, alpha=0.6)
real.outline(
    left, splats.only(own), ORANGE, chapter(2).reach(splats.opacities[own]), linewidths=0.9
)
left.plot(*(spot[0] - 0.5), "s", color="white", markersize=4)
left.set_title(f"Only {own.sum()} of {len(own)} reach the white pixel")
left.set_axis_off()
rows, columns = np.nonzero(reached[splats.means[:, 1].argsort()])
right.plot(columns, rows, ",", color=ORANGE)
right.set(
    title="The alphas above zero", xlim=(0, len(pixels)), ylim=(len(own), 0), xticks=[], yticks=[]
)
right.set(xlabel="Pixels, row by row", ylabel="Gaussians, from the top down")
right.spines[:].set_visible(True)
plt.show()

# %% [markdown]
# The real scene is [a small one](../../speed.md#training), with 232,800 Gaussians and photos of
# 1008 × 756 pixels, and we allowed NumPy a generous 100 million alphas a second. A few steps would
# take hours, and training needs thousands. Each pixel must look only at the Gaussians that reach
# it, and [chapter 10](../10-tiles.md) arranges that.
