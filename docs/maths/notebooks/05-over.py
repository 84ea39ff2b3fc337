# %% [markdown]
# # 5. Depth order and the over operator
#
# [Our knot looks like glass](../04-ewa.md), because near splats do not hide far ones. Keeping only
# the nearest, as we did for points, will not do either. A splat's rim is almost clear, and what
# lies behind it must show through.

# %% tags=["shared"]
import kernels
import numpy as np
import scenes
from course import chapter

pinhole, flat, ewa = chapter(1), chapter(2), chapter(4)

# %% [markdown]
# ## One thing over another
#
# Read a splat's $\alpha$ at a pixel as the chance that it stops a ray from that pixel. If it does,
# the ray takes the splat's colour $\mathbf{c}$. If not, the ray goes on, and finds the colour
# $\mathbf{b}$ that lies behind. The mean over many rays is the *over operator*:
#
# $$\alpha \mathbf{c} + (1 - \alpha) \mathbf{b}$$
#
# Now number a pixel's $n$ splats from the nearest. A ray reaches splat $i$ only if it has passed
# all those before. The chance of that is the *transmittance* $T_i$, which starts at $T_1 = 1$. So
# the splat's *weight* in the pixel is $\alpha_i T_i$, and the pixel's colour is
#
# $$\mathbf{C} = \sum_{i=1}^{n} \alpha_i T_i \mathbf{c}_i + T_{n+1} \mathbf{b}
# \qquad T_{i+1} = T_i (1 - \alpha_i)$$
#
# where $\mathbf{b}$ is now the background. Each splat takes its weight out of the transmittance, so
# the weights and the background's share always add up to 1.
#
# The code has two more rules. It caps opacity at 0.999, because training will need to divide by
# $1 - \alpha$. And a pixel is finished once its transmittance falls to 0.0001, since all the rest
# could add no more than that.

# %% tags=["shared"]
MOST_OPACITY, LEAST_TRANSMITTANCE = 0.999, 1e-4


def blend(splats, width, height):
    pixels = pinhole.pixel_centres(width, height)
    colour, transmittance = np.zeros((height, width, 3)), np.ones((height, width))
    for i in np.argsort(splats.depths, kind="stable"):
        splat = splats.means[i], splats.covariances[i], min(splats.opacities[i], MOST_OPACITY)
        box = flat.box_of(*splat)
        reaching = transmittance[box] * (transmittance[box] > LEAST_TRANSMITTANCE)
        weight = flat.alpha_at(pixels[box], *splat) * reaching
        colour[box] += weight[..., None] * splats.colours[i]
        transmittance[box] -= weight
    return colour, transmittance


def render(camera, scene, background=scenes.BACKGROUND):
    colour, transmittance = blend(ewa.project(camera, scene), camera.width, camera.height)
    return colour + transmittance[..., None] * background


# %% [markdown]
# We check it in two ways, with five balls in a row before a camera of one pixel. First we trace
# rays that stop at random. Then we apply the over operator as a painter would, from back to front.

# %%
random = np.random.default_rng(0)
alphas, colours = np.array([0.3, 0.6, 0.2, 0.5, 0.4]), random.uniform(size=(5, 3))
row = scenes.joined(*(scenes.ball((0, 0, -i), 1, colours[i], alphas[i]) for i in (3, 0, 4, 1, 2)))
background = np.array([0.9, 0.5, 0.1])
pixel = render(pinhole.look_at((0, 0, 5), (0, 0, 0), 30, 1, 1), row, background)[0, 0]

stopped = random.uniform(size=(200_000, 6)) < [*alphas, 1]  # the background stops every ray
traced = np.vstack([colours, background])[stopped.argmax(axis=1)].mean(axis=0)
assert np.allclose(pixel, traced, atol=0.003)

painted = background
for alpha, colour in zip(alphas[::-1], colours[::-1], strict=True):
    painted = alpha * colour + (1 - alpha) * painted
assert np.allclose(pixel, painted)

# %% [markdown]
# ## Order matters
#
# Red over blue is not blue over red, which is why `blend` sorts by depth. Without that, whatever
# comes first in the list is in front. Splats of equal depth keep their order in the list, so that
# the picture is the same every time.

# %%
knot, camera = scenes.knot(), pinhole.look_at(scenes.EYE, scenes.TARGET, 36, 280, 260)
picture = render(camera, knot)

# %% tags=["hide"] figure="order" alt="The knot blended in a shuffled order, which is mottled; farthest first, which is inside out; and nearest first, which is solid"
from dataclasses import replace

import matplotlib.pyplot as plt
from course import GREY, WIDTH, show


def in_order(depths):
    colour, transmittance = kernels.blend(replace(splats, depths=depths), 280, 260)
    return colour + transmittance[..., None] * scenes.BACKGROUND


splats = ewa.project(camera, knot)
show(
    {
        "In any order": in_order(1.0 + np.random.default_rng(1).permutation(len(splats))),
        "Farthest first": in_order(20 - splats.depths),
        "Nearest first": picture,
    }
)

# %% [markdown]
# Going from front to back has an advantage over painting: we learn when to stop. Here is a pixel
# where one strand crosses another.

# %%
near_first = ewa.project(camera, knot.only(np.argsort(ewa.project(camera, knot).depths)))
at = np.array([165.5, 95.5])
alphas = flat.alpha_at(at, near_first.means, near_first.covariances, near_first.opacities)
met, alphas = near_first.only(alphas > 0), alphas[alphas > 0]
reaching = np.cumprod([1, *(1 - alphas)])[:-1]
weights = alphas * reaching * (reaching > LEAST_TRANSMITTANCE)
assert np.allclose(weights @ met.colours, picture[95, 165], atol=0.0001)
print(f"{len(met)} splats touch the pixel, and it is finished after {np.count_nonzero(weights)}")

# %% tags=["hide"] figure="pixel" alt="The splats at one pixel in depth order. Their alphas are large in four groups, one for each wall of two strands, but the transmittance falls so fast that only the first group has any weight"
_, grid = plt.subplot_mosaic("PA;PW", figsize=(WIDTH, 3), width_ratios=(1, 2.3))
grid["P"].imshow(picture[10:200, 75:225], extent=(75, 225, 200, 10))
grid["P"].plot(*at, "o", mfc="none", mec="white", ms=9, mew=1.5)
grid["P"].set_axis_off()
numbers, last = np.arange(1, len(met) + 1), np.count_nonzero(weights) + 0.5
for axes, heights, name in (grid["A"], alphas, "alpha"), (grid["W"], weights, "weight"):
    axes.bar(numbers, heights, color=met.colours)
    axes.axvspan(last, len(met) + 1, color=GREY, alpha=0.12, lw=0, zorder=0)
    axes.set(ylabel=name, xlim=(0, len(met) + 1), ylim=(0, 1.05))
grid["A"].tick_params(labelbottom=False)
grid["W"].step(numbers, reaching, where="mid", color="black", lw=1.2, label="transmittance")
grid["W"].legend(loc="upper left", bbox_to_anchor=(0.1, 1))
grid["W"].text((last + len(met)) / 2, 0.3, "finished: these are skipped", color=GREY, ha="center")
grid["W"].set_xlabel("the pixel's splats, nearest first")
plt.show()

# %% [markdown]
# ## One depth for a whole splat
#
# We sort once for the whole image, by the depths of the means. So one splat is wholly in front of
# another, even where the two pass through each other. When the camera moves and their depths cross,
# they swap all at once. This is called *popping*. lightstudio has it too, because scenes are
# trained with this order and must be drawn with it.

# %%
red = scenes.single((-0.2, 0, 0), (0.8, 0.25, 0.02), (1, 0, 0, 0.3), (1, 0.33, 0.38))
blue = scenes.single((0.2, 0, 0), (0.8, 0.25, 0.02), (1, 0, 0, -0.3), (0.24, 0.55, 1))
eyes = (-0.01, 0, 5), (0.01, 0, 5)
views = [pinhole.look_at(eye, (0, 0, 0), 28, 420, 240) for eye in eyes]
before, after = (render(view, scenes.joined(red, blue)) for view in views)
assert np.abs(after - before).max() > 0.5

# %% tags=["hide"] figure="popping" alt="Two crossed Gaussians from two almost equal views. In the first the red one is in front, and in the second the blue one"
show({"From one place": before, "From 0.2° to the right": after})

# %% [markdown]
# ## The real kernel
#
# We now have a whole renderer. lightstudio's has three stages: `project` is chapter 4, `bin` sorts,
# and `blend` applies `blend_behind`, in [blend.h](../../../kernels/shared/gaussians/blend.h). It
# blends colours as they are stored, in sRGB and not in linear light, because training does.
#
# It departs from gsplat, a widely used library, in two small ways that our code shares. The splat
# that finishes a pixel is still drawn, and the cap applies to the opacity instead of to $\alpha$.

# %%
errors = np.abs(picture - kernels.render(camera, knot))
assert errors.max() < 1 / 255
assert errors.mean() < 0.01 / 255
print("Every pixel is within one level in 255 of the kernel's, and the mean is within 0.01")

# %% [markdown]
# ## The next failure: nothing shines
#
# Suppose that the knot is polished. Its highlights should slide over it as we walk round. With one
# colour for each Gaussian, the best that we can store is its mean colour over all directions.

# %% tags=["hide"] figure="matt" alt="Above, a polished knot from three sides, with highlights that move. Below, the same views with one colour for each Gaussian, which look like chalk"
mean = replace(knot, colours=scenes.glossy_colours(scenes.sphere_points(60)[:, None]).mean(axis=0))
turns = {"left": -45, "front": -5, "right": 30}
views = {n: pinhole.look_at(scenes.eye_at(t), (0, 1, 0), 29, 280, 220) for n, t in turns.items()}
show(
    {
        f"Polished, from the {name}": kernels.render(view, scenes.polished(knot, view.position))
        for name, view in views.items()
    }
    | {f"One colour, from the {name}": kernels.render(view, mean) for name, view in views.items()},
    columns=3,
)

# %% [markdown]
# The polish has turned to chalk. Colour has to depend on the direction of view, and that is
# [chapter 6](../06-harmonics.md).
