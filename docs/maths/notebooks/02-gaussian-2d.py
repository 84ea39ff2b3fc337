# %% [markdown]
# # 2. The 2D Gaussian

# %% tags=["shared"]
import numpy as np

FAINTEST = 1 / 255
DILATION = 0.3  # px²


def covariance_2d(angle, along, across):
    cos, sin = np.cos(angle), np.sin(angle)
    shape = np.array([[cos, -sin], [sin, cos]]) * [along, across]
    return shape @ shape.T


def gaussian(pixels, mean, covariance):
    dx, dy = pixels[..., 0] - mean[..., 0], pixels[..., 1] - mean[..., 1]
    a, b, c = covariance[..., 0, 0], covariance[..., 0, 1], covariance[..., 1, 1]
    return np.exp(-0.5 * (c * dx * dx - 2 * b * dx * dy + a * dy * dy) / (a * c - b * b))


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


def dilate(covariance):
    return covariance + DILATION * np.eye(2)
