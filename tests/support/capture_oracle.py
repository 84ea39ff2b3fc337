"""The standard forward pass in float64, one Gaussian at a time, from the textbook's matrices."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import expit, sph_harm_y


def harmonic_basis(towards, degree):
    """Real harmonics from SciPy's complex ones, which carry the Condon-Shortley sign."""
    x, y, z = towards.T
    polar, azimuth = np.arccos(z.clip(-1, 1)), np.arctan2(y, x)
    columns = []
    for band in range(degree + 1):
        for order in range(-band, band + 1):
            value = sph_harm_y(band, abs(order), polar, azimuth)
            columns.append((value.imag if order < 0 else value.real) * (2**0.5 if order else 1))
    return np.stack(columns, axis=1)


class Projected(NamedTuple):
    """A row for each Gaussian. Means and covariances are in pixels."""

    means: np.ndarray
    depths: np.ndarray
    covariances: np.ndarray
    opacities: np.ndarray
    colours: np.ndarray


def project(gaussians, position, axes, focal, size, centre=None, blur=None, crowding=0):
    """`axes` has the rows right, down and forward. `focal` is one length, or fx and fy. `blur`
    gives a variance for each depth. Large Gaussians fade within the depth `crowding`."""
    offsets, size = gaussians.position.T.astype(float) - position, np.array(size)
    focal, centre = np.broadcast_to(focal, 2), size / 2 if centre is None else np.array(centre)
    seen = offsets @ np.transpose(axes)
    slopes, depths = seen[:, :2] / seen[:, 2:], seen[:, 2]
    basis = harmonic_basis(offsets / np.linalg.norm(offsets, axis=1)[:, None], gaussians.degree)
    colours = (0.5 + np.einsum("nk,kcn->nc", basis, gaussians.harmonics.astype(float))).clip(0)
    turns = Rotation.from_quat(gaussians.rotation.T.astype(float), scalar_first=True).as_matrix()
    shapes = np.asarray(axes) @ turns * np.exp(gaussians.log_scale.T.astype(float))[:, None]
    clamped = slopes.clip((-0.15 * size - centre) / focal, (1.15 * size - centre) / focal)
    jacobians = np.dstack([np.tile(np.eye(2), (len(seen), 1, 1)), -clamped])
    spreads = focal[:, None] / depths[:, None, None] * jacobians @ shapes
    sharp = spreads @ spreads.swapaxes(1, 2)
    dilated = sharp + 0.3 * np.eye(2)
    covariances = dilated + (blur(depths)[:, None, None] if blur else 0) * np.eye(2)
    kept = np.linalg.det(sharp if gaussians.antialiased else dilated).clip(0)
    opacities = expit(gaussians.logit.astype(float)) * np.sqrt(kept / np.linalg.det(covariances))
    if crowding:
        large = ((np.trace(sharp, axis1=1, axis2=2) / (0.04 * focal[0]) ** 2 - 1) / 8).clip(0, 1)
        opacities *= 0.5 ** (20 * large * (1 - depths / crowding).clip(0, 1) ** 2)
    return Projected(slopes * focal + centre, depths, covariances, opacities, colours)


def blend(projected, size, near=0.01):
    """Premultiplied RGBA in the stored colours, and each Gaussian's weight over all pixels."""
    width, height = size
    pixels = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=2) + 0.5
    picture, transmittance = np.zeros((height, width, 3)), np.ones((height, width))
    weights = np.zeros(len(projected.depths))
    for index in np.argsort(projected.depths, kind="stable"):
        mean, depth, covariance, opacity, colour = (column[index] for column in projected)
        if depth <= near:
            continue
        power = np.einsum("hwi,ij,hwj->hw", pixels - mean, np.linalg.inv(covariance), pixels - mean)
        alpha = np.minimum(opacity * np.exp(-power / 2), 0.999)
        weight = np.where(alpha >= 1 / 255, alpha, 0) * transmittance
        picture += weight[..., None] * colour
        transmittance -= weight
        weights[index] = weight.sum()
    return np.dstack([picture, 1 - transmittance]), weights


def render(gaussians, position, axes, focal, size, **options):
    return blend(project(gaussians, position, axes, focal, size, **options), size)
