"""Adam's step, and densification."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scipy.special import expit
from support.capture_oracle import harmonic_basis
from support.training import Stages, random_gaussians, view_at

from lightstudio.native import abi

VIEW = view_at((0.9, -0.7, -1.8), (45, 37), 40)
RATES = {"position": 1e-3, "scale": 2e-3, "rotation": 3e-3, "opacity": 4e-3, "colour": 5e-3}
BY_PIXEL = np.random.default_rng(0).uniform(-0.3, 0.6, (3, 37, 45))


def test_a_step_is_adams_and_leaves_what_is_out_of_view(device):
    gaussians = random_gaussians(64)
    gaussians.position[:, 20:] = 2 * np.array(VIEW.position)[:, None]
    stages, chance = Stages(device, gaussians, VIEW), np.random.default_rng(1)
    before = np.array(device.download(stages.state))
    before[abi.STATE_MOMENTUM : abi.STATE_SCORE] = chance.uniform(0.1, 2, (28, 64))
    device.fill(stages.state, before)
    stages.backward(BY_PIXEL)
    gradient = stages.gradient()[:14, :20].astype(float)
    stages.backward(BY_PIXEL)
    rates = {f"{name}_rate": rate for name, rate in RATES.items()}
    after = stages.update(**rates, opacity_cost=0.7, harmonics_rate=6e-3)
    assert after[:, 20:].tobytes() == before[:, 20:].tobytes()

    before, after = before[:, :20].astype(float), after[:, :20]
    offsets = before[:3] - np.array(VIEW.position)[:, None]
    distances, opacities = np.linalg.norm(offsets, axis=0), expit(before[10])
    gradient[:3] *= distances
    gradient[10] += 0.7 * opacities * (1 - opacities)
    gradient[11:] /= 0.28209479
    momentum = 0.9 * before[59:73] + 0.1 * gradient
    variance = 0.999 * before[73:87] + 0.001 * gradient**2
    steps = np.repeat(list(RATES.values()), [3, 3, 4, 1, 3])[:, None] * momentum / variance**0.5
    steps[:3] *= distances
    assert after[59:87] == pytest.approx(np.vstack([momentum, variance]), rel=1e-4, abs=1e-5)
    assert before[:14] - after[:14] == pytest.approx(steps, rel=1e-3, abs=1e-6)
    basis = harmonic_basis((offsets / distances).T, 3).T[1:, None]
    steps = (6e-3 * basis * gradient[11:] / variance[11:] ** 0.5).reshape(45, 20)
    assert after[14:59] == pytest.approx(before[14:59] - steps, abs=1e-5)
    assert (after[abi.STATE_VIEWS] == 1).all()
    assert (after[abi.STATE_SCORE] > 0).all()


def densified(device, state, count, seed=0):
    new = device.empty((abi.STATE_PLANES, count), np.float32)
    args = abi.DensifyArgs(state=device.upload(state), count=state.shape[1], seed=seed, radius=1)
    args.new_state, args.new_count, args.keys = new, count, device.empty(3 * count, np.uint64)
    device.run("densify", args)
    return device.download(new)


def numbered(count):
    """The last harmonic tells where a Gaussian came from."""
    state = np.zeros((abi.STATE_PLANES, count), np.float32)
    state[:59] = random_gaussians(count).planes
    state[58], state[59:] = np.arange(count), 1
    return state


def test_faint_gaussians_go_and_the_highest_scores_are_split(device):
    state = numbered(640)
    state[10, :40], state[abi.STATE_SCORE, 20:144] = -6, 1e9
    new = densified(device, state, 704)
    origins = new[58].astype(int)
    assert np.bincount(origins).tolist() == [0] * 40 + [2] * 104 + [1] * 496
    whole = origins >= 144
    assert np.array_equal(new[:87, whole], state[:87, origins[whole]])
    assert not new[87:].any()

    halves = new[:, ~whole][:, np.argsort(origins[~whole], kind="stable")]
    first, second, parents = halves[:, ::2], halves[:, 1::2], state[:, 40:144]
    assert (first[:3] + second[:3]) / 2 == pytest.approx(parents[:3], abs=1e-6)
    turns = Rotation.from_quat(parents[6:10].T, scalar_first=True)
    apart = np.abs(turns.inv().apply((first[:3] - second[:3]).T)).T / np.exp(parents[3:6])
    assert apart == pytest.approx(1.8 * (parents[3:6] == parents[3:6].max(axis=0)), abs=1e-3)
    assert expit(first[10]) == pytest.approx(0.65 * expit(parents[10]), rel=1e-4)
    assert (first[3:6] < parents[3:6]).all()
    # Neighbours in memory are near in space.
    steps = [np.linalg.norm(np.diff(one[:3]), axis=0).mean() for one in (new, state)]
    assert steps[0] < steps[1] / 2.5


def test_the_chance_of_a_split_goes_with_the_square_of_the_score(cpu):
    state = numbered(20_480)
    state[abi.STATE_SCORE, ::2] = 2
    split = np.flatnonzero(np.bincount(densified(cpu, state, 21_504)[58].astype(int)) == 2)
    assert np.mean(split % 2 == 0) == pytest.approx(0.8, abs=0.04)


def test_the_count_is_reached_even_if_all_are_faint(device):
    state = numbered(64)
    state[10] = -9
    new = densified(device, state, 96)
    assert np.bincount(new[58].astype(int)).tolist() == [2] * 48
    assert np.isfinite(new).all()
