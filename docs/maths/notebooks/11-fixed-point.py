# %% [markdown]
# # 11. Fixed point
#
# [The last chapter's](../10-tiles.md) backward kernel lets every pixel add its term to a Gaussian's
# gradient, in whatever order the threads arrive. Here is one such sum: the gradient by the green of
# one large Gaussian, at the start of fitting a photo. Each term is the Gaussian's weight in a pixel
# times that pixel's error. We add the same terms in 1,000 orders.

# %%
import matplotlib.pyplot as plt
import numpy as np
import small_fit
from course import BLUE, GREEN, GREY, ORANGE, RED, WIDTH, find_gpu
from light_kernels import brightness_at, show_points

from lightstudio.native.cuda import CudaDevice
from lightstudio.native.device import CpuDevice

weights = small_fit.weights_of(0)
errors = small_fit.start().picture() - small_fit.photo()
terms = (weights * errors[..., 1])[weights > 0]  # 32-bit floats, as on a GPU
exact = terms.sum(dtype=np.float64)

rng = np.random.default_rng(11)
orders = [rng.permutation(len(terms)) for _ in range(1000)]
float_sums = np.array([terms[order].cumsum()[-1] for order in orders])  # one term at a time
assert np.allclose(float_sums, exact, rtol=1e-5)
print(f"{len(terms):,} terms add up to {exact:.3f}, with {len(set(float_sums))} different results.")

# %% tags=["hide"] figure="shuffled" alt="The terms of one Gaussian's gradient, as a picture of positive and negative pixels, and a bell-shaped histogram of the many results of adding them in different orders."
_, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 2.6), width_ratios=(2, 3))
left.imshow(weights * errors[..., 1], cmap="RdBu_r", vmin=-0.16, vmax=0.16)
left.set(title="The terms: red is positive, blue negative", xticks=[], yticks=[])
left.spines[:].set(visible=True, color=GREY)
values, counts = np.unique(float_sums, return_counts=True)
right.bar((values - exact) * 1e6, counts, width=3, color=RED)
right.set(title="Their sum, in 1,000 orders", xlabel="error, in millionths", ylabel="orders")
plt.show()

# %% [markdown]
# ## Why the order matters
#
# A 32-bit float has 24 significant bits. Between one power of two and the next there are $2^{23}$
# floats, so the gap from a float $x$ to the next one away from zero is
#
# $$\text{gap}(x) = 2^{\lfloor \log_2 |x| \rfloor - 23} ,$$
#
# where $\lfloor \cdot \rfloor$ rounds down. Every addition rounds its result to a multiple of that
# gap. How much of a term survives therefore depends on how large the total is when the term
# arrives, and $(a + b) + c$ need not equal $a + (b + c)$.

# %%
gap = 2 ** (np.floor(np.log2(np.abs(terms[terms != 0], dtype=float))) - 23)
assert np.array_equal(gap, np.spacing(np.abs(terms[terms != 0])))

a, b, c = np.float32([2**24, 1, 1])  # the gap at a is 2
assert ((a + b) + c, a + (b + c)) == (2**24, 2**24 + 2)
print(f"(a + b) + c = {(a + b) + c:,.0f}, and a + (b + c) = {a + (b + c):,.0f}")

# %% [markdown]
# These errors are tiny, but training feeds each step's result into the next. Below,
# lightstudio's real stages fit 256 Gaussians to the photo twice. The second run differs in the last
# bit of one number.

# %%
first, second = small_fit.fit(400), small_fit.fit(400, nudge=True)
apart = 255 * np.abs(first - second)
assert apart[:5].max() < 0.001
losses = [np.mean((run[-1] - small_fit.photo()) ** 2) for run in (first, second)]
assert max(losses) < 1.01 * min(losses) < 0.002
print(f"After 400 steps, pixels differ by up to {apart[-1].max():.0f} levels of 255.")

# %% tags=["hide"] figure="one-bit" alt="Two fits of a cup of coffee that began one bit apart. Their largest difference grows from under a thousandth of a level to tens of levels within about a hundred steps."
figure = plt.figure(figsize=(WIDTH, 4.0))
panels = figure.subplot_mosaic("abc;ddd", height_ratios=(1.2, 1))
pictures = {"One run": first[-1], "With one bit flipped": second[-1]}
pictures["The difference, in levels"] = apart[-1].max(axis=2)
for name, (title, picture) in zip("abc", pictures.items(), strict=True):
    shown = panels[name].imshow(picture.clip(0, 1) if name != "c" else picture, vmin=0, vmax=20)
    panels[name].set_title(title)
    panels[name].set_axis_off()
figure.colorbar(shown, panels["c"].inset_axes((1.03, 0, 0.04, 1)), ticks=(0, 10, 20), extend="max")
largest = apart.max(axis=(1, 2, 3))
panels["d"].semilogy(np.where(largest > 0, largest, np.nan), color=RED)
panels["d"].axhline(1, color=GREY, linestyle=":")
panels["d"].text(398, 0.6, "one level of 255", color=GREY, ha="right", va="top")
panels["d"].set(xlabel="step", ylabel="largest difference", xlim=(0, 400))
plt.show()

# %% [markdown]
# Neither fit is worse, but they are not the same. With float atomics, a test cannot compare bytes,
# a bug may not come back when you look for it, and a run that is resumed is a different run.
#
# ## Round first, then add
#
# In *fixed point*, the gap is the same everywhere. Choose a scale $S$, round each term $x_i$ to a
# whole number of steps of $1/S$, and add those integers:
#
# $$\text{sum} = \frac1S \sum_i \text{round}(S x_i) .$$
#
# Each term is rounded on its own, before it meets the total. Adding integers is exact, so the order
# cannot matter. lightstudio's gradients use $S = 2^{16}$, and its real kernel gives our integer to
# the last digit, however many threads share the work.


# %%
def to_fixed(values, scale=2**16):
    return np.rint(values * scale).astype(np.int64)


steps = to_fixed(terms)
assert {steps[order].cumsum()[-1] for order in orders} == {steps.sum()}
print(f"{'NumPy, in all 1,000 orders':32} {steps.sum():,} steps, or {steps.sum() / 2**16:.3f}")
for threads, vectors in (1, "portable"), (3, None):
    stages = small_fit.start(CpuDevice(threads, vectors))
    real = stages.sums(stages.picture() - small_fit.photo())
    assert real[0, 1] == steps.sum()
    print(f"{f'lightstudio, threads = {threads}':32} {real[0, 1]:,} steps")

# %% [markdown]
# ## Choosing the scale
#
# Rounding moves a term by up to half a step. An error that is spread evenly over one step has a
# variance of 1/12, and independent variances add. So the sum of $n$ terms is typically wrong by
#
# $$\frac1S \sqrt{\frac{n}{12}} .$$
#
# A larger $S$ is more accurate, until the total no longer fits its integer and wraps round.


# %%
def typical_error(count, scale):
    return np.sqrt(count / 12) / scale


trials = rng.normal(0, 0.05, (2000, 500))
misses = to_fixed(trials).sum(axis=1) / 2**16 - trials.sum(axis=1)
assert np.isclose(np.sqrt(np.mean(misses**2)), typical_error(500, 2**16), rtol=0.05)

# %% tags=["hide"] figure="scale" alt="The error of the fixed-point sum halves with each bit of scale, as the formula says. A 32-bit total overflows from 26 bits on, and a 64-bit one carries on."
bits = np.arange(8, 33)
wide = np.array([to_fixed(terms, 2.0**bit).sum() for bit in bits])
_, axes = plt.subplots()
axes.semilogy(bits, typical_error(len(terms), 2.0**bits), color=GREY, label="the formula")
axes.plot(bits, np.abs(wide / 2.0**bits - exact), "o", color=BLUE, label="64-bit total")
narrow = np.abs(wide.astype(np.int32) / 2.0**bits - exact)
axes.plot(bits, narrow, "x", color=ORANGE, markersize=8, label="32-bit total")
axes.axhline(float_sums.std(), color=RED, linestyle=":")
axes.text(8, float_sums.std() / 2, "typical error of the float sums", color=RED, va="top")
axes.text(29, 8, "overflow", color=ORANGE, ha="center", va="top")
axes.axvline(16, 0.17, color=GREEN, linewidth=1)
axes.text(16.25, 8, "lightstudio's gradients", color=GREEN, va="top")
axes.set(xlabel="bits of fraction, log₂ S", ylabel="error of the sum", xticks=bits[::4])
axes.legend(loc="lower left", ncols=3, columnspacing=1, handletextpad=0.4)
axes.set_ylim(1e-10, 300)
plt.show()

# %% [markdown]
# At $S = 2^{16}$ this sum is a little *less* accurate than the float ones, though it still has five
# good digits. What we gain is that its error is the same every time.
#
# Overflow must be ruled out for any input, which takes a *bit budget*. lightstudio clamps each term
# to under 4, or $2^{18}$ steps. Its largest sum is one of [chapter 8's](../08-backward.md) moments,
# which multiplies each term by a squared distance in pixels. In an image of $w \times w$ pixels,
# that is less than $2^{18} w^4 / 3$, which must fit the 63 bits of a signed integer. This is why
# [training](../../../kernels/shared/train/sums.h) takes photos of up to 3,072 pixels a side.

# %%
for side in 3072, 4096:
    worst = 2**18 * side * sum(x * x for x in range(side))
    assert 0.999 < worst / (2**18 * side**4 / 3) < 1
    print(f"{side:,} pixels a side: {np.log2(float(worst)):.1f} bits")

# %% [markdown]
# ## Between devices
#
# Sums are not all that can differ. The IEEE 754 standard fixes the results of +, −, ×, ÷ and square
# roots, but a compiler may *fuse* $ab + c$ into one instruction that rounds once instead of twice.
# CUDA's does so by default, and a CPU's may or may not.

# %%
a, b, c = np.float32([1 + 2**-12, 1 + 2**-12, -1 - 2**-11])
fused = np.float32(float(a) * float(b) + float(c))  # 64 bits hold this product exactly
assert (a * b + c, fused) == (0, 2**-24)

# %% [markdown]
# Libraries also disagree on the last bits of `exp` and `log`. So lightstudio turns fusing off, and
# [builds such functions](../../../kernels/shared/exact.h) from those five operations. Every device
# then finds the same terms, and fixed point gives them the same sum. [The same
# bytes](../../internals/same-bytes.md) lists all the rules.
#
# On a real card we need not shuffle. This kernel adds each term both ways, and we run it 1,000
# times. Then the GPU repeats the whole fit, which must give the CPU's bytes.

# %% tags=["cuda"]
ADD_UP = """
extern "C" __global__ void add_up(const float* terms, int count, float* loose,
                                  unsigned long long* fixed) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  atomicAdd(loose, terms[i]);
  atomicAdd(fixed, (unsigned long long)llrintf(terms[i] * 65536));  // negatives wrap correctly
}"""

# %% tags=["gpu"]
if cupy := find_gpu():
    add_up, on_card = cupy.RawKernel(ADD_UP, "add_up"), cupy.asarray(terms)
    loose, fixed = cupy.zeros(1000, np.float32), cupy.zeros(1000, np.int64)
    for run in range(1000):
        arguments = on_card, np.int32(len(terms)), loose[run:], fixed[run:]
        add_up((len(terms) // 64 + 1,), (64,), arguments)
    assert np.allclose(loose.get(), exact, rtol=1e-4)
    assert (fixed.get() == steps.sum()).all()
    for name, totals in ("Float", loose), ("Integer", fixed):
        print(f"{name + ' atomics:':16} {len(set(totals.get())):3} distinct in 1,000 runs")
    assert small_fit.fit(400, device=CudaDevice()).tobytes() == first.tobytes()
    print("lightstudio's fit has the same bytes on this card as on the CPU, at all 400 steps.")

# %% [markdown]
# ## The next failure
#
# Sums that ignore order suggest another way to draw. If points are lights that add up, and never
# hide one another, a frame is nothing but such sums, and needs no sorting. Let us turn a photo into
# lights, by keeping random places with a chance that follows their brightness.

# %%
places = rng.random((60_000, 2))
lights = places[rng.random(len(places)) < brightness_at(places)]

# %% tags=["hide"] figure="grain" alt="A portrait in 1,000, 4,000 and 16,000 random points. Even the last is so grainy that the face can hardly be made out."
assert len(lights) >= 16_000
row = show_points({f"{n:,} random points": lights[:n] for n in (1000, 4000, 16_000)}, 1)
for axes, dot in zip(row, (6, 2.4, 0.9), strict=True):
    axes.collections[0].set_sizes([dot])
plt.show()

# %% [markdown]
# Random points clump, and the face is lost in the grain. [Chapter 12](../12-light.md) chooses them
# better.
