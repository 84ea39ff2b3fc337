# %% [markdown]
# # 8. The backward pass

# %% tags=["shared"]
import numpy as np
from course import chapter
from scenes import BACKGROUND

flat = chapter(2)


def forward(splats, pixels):
    """Splats are nearest first. Alpha and the weights have a row for each, and a column a pixel."""
    each = splats.means[:, None], splats.covariances[:, None], splats.opacities[:, None]
    alpha = flat.alpha_at(pixels, *each)
    after = np.cumprod(1 - alpha, axis=0)
    weights = after * alpha / (1 - alpha)
    return alpha, weights, weights.T @ splats.colours + after[-1, :, None] * BACKGROUND


def over_backward(colours, alpha, weights, picture, by_picture):
    own = weights * (colours @ by_picture.T)
    to_come = (picture * by_picture).sum(axis=1) - own.cumsum(axis=0)
    return own - alpha / (1 - alpha) * to_come, weights @ by_picture  # by log alpha, and by colour


def moments(means, pixels, by_log_alpha):
    offsets = np.ascontiguousarray(pixels.T) - means[..., None]
    weighted = by_log_alpha[:, None] * offsets
    return by_log_alpha.sum(axis=1), weighted.sum(axis=2), weighted @ offsets.mT


def backward(splats, pixels, wanted):
    """The gradients by the means, covariances, log opacities and colours, and by each log alpha."""
    alpha, weights, picture = forward(splats, pixels)
    h, by_colours = over_backward(splats.colours, alpha, weights, picture, picture - wanted)
    total, first, second = moments(splats.means, pixels, h)
    inverse = np.linalg.inv(splats.covariances)
    by_means, by_covariances = (inverse @ first[..., None])[..., 0], inverse @ second @ inverse / 2
    return by_means, by_covariances, total, by_colours, h
