import numpy as np

from lightstudio.train.posing.pairs import MOST_ALIKE, STEPS, choose_pairs


def test_neighbours_are_found_whatever_their_names():
    count, random = 80, np.random.default_rng(0)
    features = random.integers(0, 64, (20 * count, 128)).astype(np.float32)
    place = random.permutation(count)  # on a circle
    pairs = choose_pairs(count, lambda n: np.roll(features, -20 * place[n], axis=0)[:80])
    assert sum((place[a] - place[b]) % count in (1, count - 1) for a, b in pairs) == count
    assert len(pairs) <= count * (len(STEPS) + MOST_ALIKE)
    assert all(a < b for a, b in pairs)


def test_photos_with_no_features_are_paired_in_order():
    assert {(0, 1), (28, 29)} <= set(choose_pairs(30, lambda _: np.empty((0, 128), np.float32)))
