# %% [markdown]
# # 4. The EWA projection
#
# [Perspective bends a Gaussian](../03-gaussian-3d.md), because dividing by depth is not linear. A
# linear map would not bend it. If we multiply every sample by a matrix $A$, the recipe $RS$ just
# becomes $ARS$. The result is another Gaussian, with the covariance $A \Sigma A^T$.
#
# So we will replace perspective with a linear map, and choose a different one for each Gaussian.
# The method is known as EWA splatting, for *elliptical weighted average*.

# %% tags=["shared"]
import kernels
import numpy as np
import scenes
from course import chapter

pinhole, flat, solid = chapter(1), chapter(2), chapter(3)

# %% [markdown]
# ## A curve is straight, close up
#
# A point at $(x, y, z)$ in camera space lands at $u = c_x + f x / z$ and $v = c_y + f y / z$. Near
# a Gaussian's mean, we can follow the tangent of that curve instead.

# %% tags=["hide"] figure="tangent" alt="The curve of x over z against depth, with its tangent. Over the depths of a small Gaussian they agree, and over those of a large one they part"
import matplotlib.pyplot as plt
from course import BLUE, GREY, ORANGE, WIDTH, show

_, grid = plt.subplots(1, 2, figsize=(WIDTH, 2.6), sharey=True)
z = np.linspace(1, 8, 300)
for axes, (title, deviation) in zip(grid, {"small": 0.2, "large": 1.2}.items(), strict=True):
    covered = np.abs(z - 4) < 2 * deviation
    axes.fill_between(
        z, 14 * np.exp(-0.5 * ((z - 4) / deviation) ** 2), color=GREY, alpha=0.3, lw=0
    )
    for line, colour, label in (100 / z, BLUE, "perspective"), (50 - 6.25 * z, ORANGE, "tangent"):
        axes.plot(z, line, color=colour, lw=0.8, alpha=0.6)
        axes.plot(z[covered], line[covered], color=colour, lw=2.6, label=label)
    axes.plot(4, 25, "o", color="black", ms=4)
    axes.set(title=f"The depths that a {title} Gaussian covers", xlabel="depth $z$")
    axes.set(xlim=(1, 8), ylim=(0, 70))
grid[0].set_ylabel("$f x / z$, in pixels")
grid[0].legend()
plt.show()

# %% [markdown]
# There are six slopes, of $u$ and of $v$ by each of $x$, $y$ and $z$. They form the *Jacobian*:
#
# ```math
# J = \frac{f}{z} \begin{pmatrix} 1 & 0 & -x/z \\ 0 & 1 & -y/z \end{pmatrix}
# ```
#
# The factor $f / z$ is the number of pixels to a unit at that depth. The last column says that a
# point slides towards the image's centre as it moves away.


# %% tags=["shared"]
def jacobian(camera, seen):
    x, y, z = np.moveaxis(seen, -1, 0)
    one, zero = np.ones_like(z), np.zeros_like(z)
    rows = np.array([[one, zero, -x / z], [zero, one, -y / z]]) * camera.focal / z
    return np.moveaxis(rows, (0, 1), (-2, -1))


# %% [markdown]
# A derivative can be checked by *finite differences*: take a tiny step each way, and divide the
# change in the result by the distance between the two.

# %%
camera = pinhole.look_at(scenes.EYE, scenes.TARGET, 36, 420, 315)
at, steps = np.array([0.7, -0.4, 3]), 1e-5 * np.eye(3)
changes = pinhole.to_pixels(camera, at + steps) - pinhole.to_pixels(camera, at - steps)
assert np.allclose(jacobian(camera, at), changes.T / 2e-5)

# %% [markdown]
# An offset from the mean is first turned into camera space by the camera's axes $W$, and then put
# on the image by $J$. So $A = JW$, and with chapter 2's dilation the splat's covariance is
#
# $$\Sigma' = (JW) \Sigma (JW)^T + 0.3 I$$
#
# The mean itself goes through the true perspective.
#
# ## The first failure: outside the view
#
# Think of a small ball beside the camera, and only just in front of it. Its $z$ is tiny, so $x / z$
# is huge. Its centre lands far off the image, at a distance that grows as $1 / z$. But the last
# column of $J$ grows as $1 / z^2$, so its splat widens faster still, and reaches back over the
# picture.
#
# The standard cure is to find $J$ as if the Gaussian were no farther out than 1.3 times the view.
# This *clamp* changes nothing for a Gaussian whose centre is on the image.


# %% tags=["shared"]
def clamp_to_view(camera, seen):
    limit = 1.3 * camera.centre / camera.focal * seen[..., 2:]
    return np.concatenate([np.clip(seen[..., :2], -limit, limit), seen[..., 2:]], axis=-1)


def project(camera, scene, clamp=True):
    scene = scene.only(pinhole.to_camera(camera, scene.means)[:, 2] > pinhole.NEAR)
    seen = pinhole.to_camera(camera, scene.means)
    to_image = jacobian(camera, clamp_to_view(camera, seen) if clamp else seen) @ camera.axes
    covariances = to_image @ solid.covariance_3d(scene.quaternions, scene.scales) @ to_image.mT
    means, depths = pinhole.to_pixels(camera, seen), seen[:, 2]
    return scenes.Splats(means, flat.dilate(covariances), depths, scene.opacities, scene.colours)


# %%
beside = scenes.ball(camera.position + np.array([1, 0, 0.07]) @ camera.axes, 0.06, (1, 0.9, 0.7))
for clamp in False, True:
    splat = project(camera, beside, clamp)
    alpha = flat.alpha_at(camera.centre, splat.means, splat.covariances, splat.opacities)[0]
    print(f"clamp={clamp}: its alpha in the middle of the image is {alpha:.2f}")
    assert (alpha == 0) == clamp


# %% tags=["hide"] figure="clamp" alt="Without the clamp, a ball that is outside the view veils the whole picture. With it, the picture is clear"
def with_ball(clamp):
    colour, transmittance = kernels.blend(project(camera, beside, clamp), 420, 315)
    return colour + transmittance[..., None] * glassy


knot = scenes.knot()
glassy = flat.mix(project(camera, knot), 420, 315)
show(
    {"A ball 86° to the right, with no clamp": with_ball(False), "With the clamp": with_ball(True)}
)

# %% [markdown]
# ## The second failure: long in depth
#
# How wrong is the tangent? We take the Gaussian that chapter 3 bent, and count its samples in
# squares of 6 px. Then we find the share of them that would have to move to match the splat.

# %%
long_one = scenes.single((0, 0, 0), (2, 0.6, 0.6), (0.91, 0, 0.42, 0))
points, misplaced = solid.sample(long_one, 500_000)[0], {}
squares, edges = 6 * pinhole.pixel_centres(50, 50), 6 * np.arange(51)
depth_deviation = np.sqrt(solid.covariance_3d(long_one.quaternions, long_one.scales)[0, 2, 2])
for share in 0.01, 0.1, 0.3:
    distance = depth_deviation / share
    fov = np.degrees(2 * np.arctan(7.5 / distance))  # keeps its image the same size
    view = pinhole.look_at((0, 0, distance), (0, 0, 0), fov, 300, 300)
    u, v = pinhole.to_pixels(view, pinhole.to_camera(view, points)).T
    counted = np.histogram2d(v, u, [edges, edges])[0] / len(points)
    splat = project(view, long_one)
    drawn = flat.gaussian(squares, splat.means, splat.covariances)
    misplaced[share] = np.abs(counted - drawn / drawn.sum()).sum() / 2
    print(f"deviation in depth {share:3.0%} of its distance: {misplaced[share]:3.0%} misplaced")
assert misplaced[0.01] < 0.02 < misplaced[0.1] < misplaced[0.3]

# %% [markdown]
# The first result is mostly the noise of sampling. After that, the error grows in step with the
# Gaussian's extent in depth, as a share of its distance. Long stripes on a road show it plainly.
# They should narrow as they recede, but a splat is symmetric. It is too narrow at the near end,
# and at the far end it crosses the horizon. The pictures are brightened to show the faint parts.

# %% tags=["hide"] figure="road" alt="Three long Gaussians on the ground. Sampled, they taper towards the horizon. As single splats they cross each other and the horizon. Made of short Gaussians, they taper again"
driver = pinhole.look_at((0, 1, 0), (0, 0.2, -4), 50, 280, 240)
paints = {-0.9: (1, 0.36, 0.4), 0: (1, 0.78, 0.3), 0.9: (0.3, 0.65, 1)}
offsets = np.linspace(-3, 7, 51)
shares = np.exp(-0.5 * (offsets / 1.69) ** 2)  # with 0.18 each, their deviation is 1.7
canvas = pinhole.pixel_centres(280, 240)


def stripe(x, length=1.7, z=-3.6, share=1):
    return scenes.single((x, 0, z), (0.1, 0.01, length), (1, 0, 0, 0), opacity=share)


def sampled(x):
    seen = pinhole.to_camera(driver, solid.sample(stripe(x), 250_000)[0])
    u, v = pinhole.to_pixels(driver, seen[seen[:, 2] > pinhole.NEAR]).T
    inside = (u >= 0) & (u < 280) & (v >= 0) & (v < 240)
    cells = v[inside].astype(int) * 280 + u[inside].astype(int)
    return np.bincount(cells, minlength=280 * 240).reshape(240, 280) / 250_000


def splatted(scene):
    splats, density = project(driver, scene), np.zeros((240, 280))
    for mean, covariance, share in zip(
        splats.means, splats.covariances, splats.opacities, strict=True
    ):
        box, energy = (
            flat.box_of(mean, covariance, 20),
            2 * np.pi * np.linalg.det(covariance) ** 0.5,
        )
        density[box] += share * flat.gaussian(canvas[box], mean, covariance) / energy
    return density


def in_pieces(x):
    total = 1.69 * np.sqrt(2 * np.pi) / 0.2  # of the shares, with those behind the camera
    pieces = zip(-3.6 - offsets, shares / total, strict=True)
    return splatted(scenes.joined(*(stripe(x, 0.18, z, share) for z, share in pieces)))


ways = {
    "Three long Gaussians, sampled": sampled,
    "One splat for each": lambda x: splatted(stripe(x)),
    "Many short Gaussians for each": in_pieces,
}
_, grid = plt.subplots(1, 3, figsize=(WIDTH, 2.5))
horizon = 120 - driver.focal * 0.2
for axes, (title, density_of) in zip(grid, ways.items(), strict=True):
    light = sum(np.sqrt(density_of(x) / 6e-4)[..., None] * paint for x, paint in paints.items())
    axes.imshow(np.clip(scenes.BACKGROUND + light, 0, 1))
    axes.axhline(horizon, color="#8b93a5", lw=0.8, ls=(0, (4, 3)))
    axes.text(6, horizon - 6, "horizon", color="#aab1c0", size=9)
    axes.set_title(title)
    axes.set_axis_off()
plt.show()

# %% [markdown]
# Nothing mends this in the standard method, or in lightstudio. It seldom shows, because most
# Gaussians are tiny beside their distance, as on the right. Training also draws with the same
# approximation, so it fits the photos in spite of it. Expect streaks when a camera goes much closer
# than the photos did.
#
# ## The real kernel
#
# `Linearisation`, in [project.h](../../../kernels/shared/gaussians/project.h), holds the clamp and
# the two rows of $JW$. The kernel keeps the 2 × 3 matrix $JWRS$, and takes the splat's covariance
# from the dot products of its rows. It also finds the determinant from their cross product, since
# $ac - b^2$ would lose its digits in 32-bit floats for a long, thin splat.
#
# We stand inside a jumble of Gaussians, so that some are clamped.

# %%
jumble, inside = scenes.jumble(2000), pinhole.look_at((0.3, 0.2, 1), (0, 0, 0), 60, 160, 120)
real, kept = kernels.project(inside, jumble)
ours, unclamped = (project(inside, jumble.only(kept), clamp) for clamp in (True, False))
size = np.trace(ours.covariances, axis1=1, axis2=2)[:, None, None]
assert (np.abs(real.covariances - ours.covariances) < 0.0001 * size).all()
assert np.allclose(real.means, ours.means, rtol=0.0001, atol=0.001)
clamped = (ours.covariances != unclamped.covariances).any(axis=(1, 2))
print(f"{len(kept)} splats agree within 0.01%, and {clamped.sum()} of them are clamped")

# %% [markdown]
# ## The next failure: everything is glass
#
# We can now draw the knot from anywhere, with no gaps and no grain.

# %% tags=["hide"] figure="glass" alt="The knot from the usual view and from close by. Its surfaces are smooth, but the floor and the far strands show through the near ones"
close = pinhole.look_at(scenes.CLOSE_EYE, scenes.CLOSE_TARGET, 30, 420, 315)
in_view = knot.only(kernels.project(close, knot)[1])
show(
    {
        "Which strand is in front?": glassy,
        "The floor shows through the tube": flat.mix(project(close, in_view), 420, 315),
    }
)

# %% [markdown]
# But our weighted mean gives a far splat as much say as a near one, so nothing hides anything. We
# have kept each splat's depth, and [chapter 5](../05-over.md) uses it.
