# %% [markdown]
# # 10. Tiles
#
# [Training](../09-training.md) works, but it looks at every Gaussian for every pixel. A GPU runs
# many thousands of *threads* at once, so the obvious cure is to give each pixel a thread.
#
# ## A thread for each pixel
#
# A *kernel* is a function that every thread runs. Threads come in *blocks*, here of 16 × 16, and
# each finds its pixel from its block's index and its own. This is [chapter 5's](../05-over.md) loop
# in CUDA, over *splats* (projected Gaussians) that are sorted by depth. `__global__` marks a
# kernel, and `__device__` a function that kernels call.

# %% tags=["cuda"]
SIMPLE = """
struct Splat { float x, y, a, b, c, opacity, colour[3]; };  // a, b, c: the inverse covariance

struct Pixel {
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  int at = y * gridDim.x * 16 + x;
  float colour[3] = {}, T = 1;  // T is the transmittance

  __device__ float blend(const Splat& s) {  // gives the splat's alpha
    float dx = x + 0.5f - s.x, dy = y + 0.5f - s.y;
    float alpha = s.opacity * expf(-0.5f * (s.a * dx * dx + 2 * s.b * dx * dy + s.c * dy * dy));
    if (alpha < 1 / 255.0f) return 0;
    for (int c = 0; c < 3; c++) colour[c] += alpha * T * s.colour[c];
    T *= 1 - alpha;
    return alpha;
  }
};

extern "C" __global__ void every_splat(const Splat* splats, int count, float* picture) {
  Pixel p;
  for (int i = 0; i < count; i++) p.blend(splats[i]);
  for (int c = 0; c < 3; c++) picture[3 * p.at + c] = p.colour[c];
}"""

# %% [markdown]
# Each thread reads every splat's 36 bytes. For a million splats at 1920 × 1080, that is 75
# terabytes a frame, or 25 seconds for a fast card whose memory delivers 3 terabytes a second.
# Threads run in *warps* of 32, which can share a read, and caches help further. But two trillion
# alphas would remain to be worked out, and nearly all of them are zero.

# %%
import kernels
import numpy as np
from course import chapter, find_gpu
from stages import Stages, milliseconds
from tile_scene import as_structs, camera_of, knots, show_keys

from lightstudio.native.cuda import CudaDevice

pinhole, flat, by_hand = chapter(1), chapter(2), chapter(8)
scene, camera = knots(), camera_of(width := 256, height := 160)
splats, kept = kernels.project(camera, scene)
real = Stages(kernels.device(), camera, scene)
print(f"A million splats at 1920 × 1080: {36 * 10**6 * 1920 * 1080 / 1e12:.0f} terabytes a frame")

# %% tags=["hide"] figure="waste" alt="Four coloured knots, and a map of how many splats reach each pixel. It is a few hundred at most, of about sixteen thousand."
import matplotlib.pyplot as plt
from course import BLUE, GREY, RED, WIDTH

pixels, touching = pinhole.pixel_centres(width, height), np.zeros((height, width), int)
for splat in zip(splats.means, splats.covariances, splats.opacities, strict=True):
    box = flat.box_of(*splat)
    touching[box] += flat.alpha_at(pixels[box], *splat) > 0
figure, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 2.55))
left.imshow(real.picture().clip(0, 1))
left.set_title(f"Every pixel reads all {len(splats):,} splats")
figure.colorbar(right.imshow(touching), right.inset_axes((1.02, 0, 0.03, 1)))
right.set_title(f"On average, {touching.mean():.0f} of them reach it")
for axes in left, right:
    axes.set_axis_off()
plt.show()

# %% [markdown]
# ## Tiles and keys
#
# Cut the image into *tiles*, one for each block, and list the splats that may touch each tile. A
# splat with mean $\mu$ and covariance $\Sigma$, whose alpha falls to 1/255 at $r$ deviations, lies
# in [chapter 2's](../02-gaussian-2d.md) box:
#
# $$\mu_x \pm r \sqrt{\Sigma_{xx}}, \qquad \mu_y \pm r \sqrt{\Sigma_{yy}} .$$
#
# For each tile in its box, a splat writes a 64-bit *key*, with the tile's number in the upper half
# and the depth in the lower. The bits of positive floats sort as the floats do. One sort of all the
# keys therefore groups them by tile, and puts each group in depth order. This is how gsplat does
# it.


# %%
def list_tiles(splats, width, height, side=16):
    """Tile t has the splats entries[starts[t] : starts[t + 1]]."""
    columns, rows = width // side, height // side
    half = flat.reach(splats.opacities)[:, None] * np.sqrt(splats.covariances.diagonal(0, 1, 2))
    first = np.maximum(np.ceil(splats.means - half - 0.5), 0) // side  # pixel centres are at halves
    end = np.minimum(np.floor(splats.means + half - 0.5) // side + 1, (columns, rows))
    pairs = []
    for i, (left, top, right, bottom) in enumerate(np.hstack([first, end]).astype(int).tolist()):
        pairs += [(y * columns + x, i) for y in range(top, bottom) for x in range(left, right)]
    tiles, entries = np.int64(pairs).T
    keys = tiles << 32 | np.float32(splats.depths).view(np.uint32)[entries]
    order = np.argsort(keys, kind="stable")
    return np.int32(entries[order]), np.int32(tiles[order].searchsorted(range(columns * rows + 1)))


# %% tags=["hide"] figure="keys" alt="Three ellipses on six tiles. Each writes a key for every tile in its box, and sorting the keys gives each tile a list in depth order."
show_keys(list_tiles)

# %% [markdown]
# lightstudio [makes its lists](../../../kernels/cuda/gaussians/bin.cuh) differently. It sorts the
# splats once, by depth alone, and then deals them out in that order, so it sorts one key for each
# splat and not one for each entry. Its lists are for *bins* of 32 × 32 pixels, and [its
# boxes](../../../kernels/shared/gaussians/bins.h) are 0.01 px wider, to cover rounding. Apart from
# that margin, they are our lists.

# %%
entries, starts = list_tiles(splats, width, height, side=32)
bins = kernels.bin_lists(camera, scene)
for tile, ours in enumerate(np.split(kept[entries], starts[1:-1])):
    theirs = bins[divmod(tile, width // 32)[::-1]]
    assert np.array_equal(theirs[np.isin(theirs, ours)], ours)
listed = sum(map(len, bins.values()))
assert listed < 1.005 * len(entries)
print(f"{len(splats):,} splats make {len(entries):,} entries here, and {listed:,} in lightstudio.")

# %% [markdown]
# ## Batches and early exit
#
# A block's 256 threads now read the same list. They also have a small, fast *shared memory*. So let
# each thread fetch one splat into it, wait for the others at a *barrier*, and then use the whole
# *batch*. The block then asks main memory for each splat once, and not 256 times.
#
# The list runs from front to back, so a pixel can stop once its transmittance is down to 0.0001:
# all that lies behind could add no more than that. Its thread must still fetch for the others, and
# the block leaves when all its pixels have stopped. The backward kernel will need the same loop, so
# `walk` takes a function, `f`, and calls it for each splat.

# %% tags=["cuda"]
TILED = """
template <class F>
__device__ void walk(const Splat* splats, const int* entries, const int* starts, Pixel& p, F f) {
  __shared__ Splat batch[256];
  int tile = blockIdx.y * gridDim.x + blockIdx.x, me = threadIdx.y * 16 + threadIdx.x;
  for (int first = starts[tile], end = starts[tile + 1]; first < end; first += 256) {
    if (__syncthreads_and(p.T <= 1e-4f)) return;  // also waits until the last batch is used up
    if (first + me < end) batch[me] = splats[entries[first + me]];
    __syncthreads();
    for (int i = 0; i < min(256, end - first) && p.T > 1e-4f; i++) f(batch[i], first + i);
  }
}

extern "C" __global__ void tiled(const Splat* splats, const int* entries, const int* starts,
                                 float* picture) {
  Pixel p;
  walk(splats, entries, starts, p, [&] (const Splat& s, int) { p.blend(s); });
  for (int c = 0; c < 3; c++) picture[3 * p.at + c] = p.colour[c];
}"""

# %% [markdown]
# NumPy can do the same, one tile at a time, and count the work. While it has each tile's weights,
# it also keeps [chapter 8's](../08-backward.md) terms of the gradient, for a photo that is all
# grey. The last section uses those.

# %%
entries, starts = list_tiles(splats, width, height)
pixels, picture = pinhole.pixel_centres(width, height), np.zeros((height, width, 3))
visits, owners, terms = np.zeros((height, width), int), [], []
for tile in np.flatnonzero(np.diff(starts)):
    y, x = np.multiply(divmod(tile, width // 16), 16)
    here, own = np.s_[y : y + 16, x : x + 16], entries[starts[tile] : starts[tile + 1]]
    alpha, weights, _ = by_hand.forward(splats.only(own), pixels[here].reshape(-1, 2))
    is_open = 1 - (weights.cumsum(axis=0) - weights) > 1e-4  # the transmittance before each splat
    alpha, weights, colours = alpha * is_open, weights * is_open, splats.colours[own]
    seen = weights.T @ colours
    picture[here], visits[here] = seen.reshape(16, 16, 3), is_open.sum(axis=0).reshape(16, 16)
    by_log_alpha, _ = by_hand.over_backward(colours, alpha, weights, seen, seen - 0.5)
    owners.append(own[np.nonzero(alpha)[0]])
    terms.append(by_log_alpha[alpha > 0])
assert np.abs(picture - real.picture()).max() < 0.5 / 255
assert visits.sum() < 0.7 * 256 * len(entries)  # the same picture, from fewer visits

# %% tags=["hide"] figure="visits" alt="Maps of the splats that each pixel visits, with tiles and then with early exit, and bars of the alphas and the bytes that each kernel needs."
lengths = np.diff(starts).reshape(height // 16, width // 16)
deepest = visits.reshape(height // 16, 16, width // 16, 16).max(axis=(1, 3))
fetched = np.minimum(np.ceil(deepest / 256) * 256, lengths).sum()
every, listed = len(splats) * width * height, 256 * len(entries)
figure = plt.figure(figsize=(WIDTH, 4.3))
above, below = figure.subfigures(2, height_ratios=(2.55, 1.75))
maps = {
    "Splats visited, with tiles": np.kron(lengths, np.ones((16, 16))),
    "With early exit": visits,
}
for axes, (title, counts) in zip(above.subplots(1, 2), maps.items(), strict=True):
    shown = axes.imshow(counts, vmin=0, vmax=lengths.max())
    axes.set_title(title)
    axes.set_axis_off()
above.colorbar(shown, axes.inset_axes((1.02, 0, 0.03, 1)))
costs = {
    "Alphas worked out, in millions": np.array([every, listed, listed, visits.sum()]),
    "Megabytes of splats asked for": 36 * np.array([every, listed, len(entries), fetched]),
}
for axes, (title, cost) in zip(below.subplots(1, 2, sharey=True), costs.items(), strict=True):
    names = "Every splat", "With tiles", "and batches", "and early exit"
    bars = axes.barh(names, cost / 1e6, color=[RED, BLUE, BLUE, BLUE], log=True)
    axes.bar_label(bars, fmt=lambda value: f"{value:,.{int(value < 100)}f}", padding=3)
    axes.set(title=title, xlim=(0.3, 3e5), ylim=(3.6, -0.6), xlabel="on a logarithmic scale")
    axes.xaxis.label.set(color=GREY, size=8)
    axes.tick_params(which="both", bottom=False, labelbottom=False, left=False)
    axes.spines["bottom"].set_visible(False)
plt.show()

# %% [markdown]
# Tiles save most of the arithmetic, and batches most of the remaining reads. Early exit skips what
# is hidden, so it gains most in a deep scene. Even so, a small splat misses most of its tile. [The
# real kernel](../../../kernels/cuda/gaussians/blend.cuh) therefore tests each batch against patches
# of 4 × 4 pixels, and a patch visits only the splats that touch it.
#
# ## The backward kernel
#
# The backward pass walks the same lists, with chapter 8's formula. But the forward kernel
# *gathered*: each thread wrote to its own pixel. This one *scatters*: a splat's gradient is a sum
# over pixels, so many threads add to one number. If two read it at once, add their terms and write
# it back, one term is lost. `atomicAdd` does those three steps as one.
#
# This kernel finds the gradient by log opacity. Those by colour, mean and covariance are eight more
# sums of the same kind.

# %% tags=["cuda"]
BACKWARD = """
extern "C" __global__ void backward(const Splat* splats, const int* entries, const int* starts,
                                    const float* picture, float* sums) {
  Pixel p;
  float g[3], behind = 0;  // g is the loss's gradient by this pixel, for a grey photo
  for (int c = 0; c < 3; c++) g[c] = picture[3 * p.at + c] - 0.5f;
  for (int c = 0; c < 3; c++) behind += g[c] * picture[3 * p.at + c];
  walk(splats, entries, starts, p, [&] (const Splat& s, int entry) {
    float T = p.T, alpha = p.blend(s);
    float own = alpha * T * (g[0] * s.colour[0] + g[1] * s.colour[1] + g[2] * s.colour[2]);
    behind -= own;
    if (alpha > 0) atomicAdd(sums + entries[entry], own - alpha / (1 - alpha) * behind);
  });
}"""

# %% [markdown]
# Atomics on one address must take turns, so [the real
# one](../../../kernels/cuda/train/blend_backward.cuh) adds up each tile's terms first, and makes
# one set of atomics for each splat and tile.
#
# Here are our three kernels on a real card, beside lightstudio's stages, with the same scene at
# 1920 × 1200. NumPy makes our lists, which is not timed. The real backward stage makes ten sums for
# each splat, where ours makes one.

# %% tags=["gpu"]
if cupy := find_gpu():
    card = Stages(CudaDevice(), large := camera_of(1920, 1200), scene)
    shown, which = kernels.project(large, scene)
    lists = [cupy.asarray(a) for a in (as_structs(shown), *list_tiles(shown, 1920, 1200))]
    in_order = cupy.asarray(as_structs(shown.only(np.argsort(shown.depths, kind="stable"))))
    image, sums = cupy.zeros((1200, 1920, 3), np.float32), cupy.zeros(len(shown), np.float32)

    def launcher(name, *arguments):
        kernel = cupy.RawKernel(SIMPLE + TILED + BACKWARD, name)
        return lambda: kernel((1920 // 16, 1200 // 16), (16, 16), arguments)

    for name, inputs in ("every_splat", (in_order, np.int32(len(shown)))), ("tiled", lists):
        image.fill(0)
        print(f"{name:28} {milliseconds(cupy, launcher(name, *inputs, image)):8.3f} ms")
        assert np.abs(image.get() - card.picture()).max() < 2 / 255
    backward, results = launcher("backward", *lists, image, sums), set()
    wanted = card.sums(card.picture() - 0.5)[which, 3] / 2**16
    for _ in range(20):
        sums.fill(0)
        backward()
        assert np.linalg.norm(sums.get() - wanted) < 0.01 * np.linalg.norm(wanted)
        results.add(sums.get().tobytes())
    print(f"{'backward':28} {milliseconds(cupy, backward):8.3f} ms")
    for stage in card.project_and_bin, card.blend, card.blend_backward:
        print(f"real {stage.__name__:23} {milliseconds(cupy, stage, card.device):8.3f} ms")
    print(f"Distinct results of 20 runs of our backward kernel: {len(results)}")

# %% [markdown]
# ## The next failure
#
# An atomic loses no term, but nothing says which thread gets there first. We can imitate that
# without a GPU, by adding the same terms in two random orders, as 32-bit floats.

# %%
owners, terms = np.concatenate(owners), np.float32(np.concatenate(terms))
wanted = real.sums(real.picture() - 0.5)[kept, 3] / 2**16
runs, rng = np.zeros((2, len(splats)), np.float32), np.random.default_rng(10)
for run in runs:
    order = rng.permutation(len(terms))
    np.add.at(run, owners[order], terms[order])
    assert np.linalg.norm(run - wanted) < 0.002 * np.linalg.norm(wanted)
differs, has_gradient = runs[0] != runs[1], runs[0] != 0
print(f"Of the splats that have a gradient, {differs[has_gradient].mean():.0%} got two answers.")

# %% tags=["hide"] figure="two-answers" alt="The knots twice, with a dot for each splat. Few have the same gradient in both orders, and most have a different one."
groups = {"The same gradient in both orders": ~differs, "A different gradient": differs}
_, row = plt.subplots(1, 2, figsize=(WIDTH, 2.75))
for axes, (title, chosen), colour in zip(row, groups.items(), ("#7fd4ff", "#ff4868"), strict=True):
    axes.imshow(picture.mean(axis=2), cmap="gray", vmin=0, vmax=3, extent=(0, width, height, 0))
    axes.scatter(*splats.means[chosen & has_gradient].T, s=1.3, c=colour, linewidths=0)
    axes.set(title=title, xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
plt.show()

# %% [markdown]
# Both runs agree with the real kernel to 0.2%, and yet they disagree with each other in their last
# bits. A backward kernel with float atomics can give a different answer on each run. [Chapter
# 11](../11-fixed-point.md) shows why that matters, and ends it.
