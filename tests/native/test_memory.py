import ctypes
import gc

import numpy as np
import pytest

from lightstudio.core.errors import DeviceError
from lightstudio.native import memory_pool
from lightstudio.native.memory_pool import HostBlock, MemoryPool, block_size
from lightstudio.native.structs import Buffer

BYTE = np.dtype(np.uint8)


class Heap:
    def __init__(self, capacity=1 << 20):
        self.capacity, self.live = capacity, {}

    def allocate(self, size):
        if size + sum(map(len, self.live.values())) > self.capacity:
            raise MemoryError
        memory = ctypes.create_string_buffer(size)
        self.live[ctypes.addressof(memory)] = memory
        return ctypes.addressof(memory)

    def pool(self):
        return MemoryPool(self.allocate, self.live.pop, HostBlock)


def test_a_block_holds_its_array_and_wastes_little():
    sizes = (2 ** np.random.default_rng(0).uniform(0, 34, 2000)).astype(int).tolist()
    for size in 0, *sizes:
        assert max(size, 1) <= block_size(size) <= size + min(max(size // 8, 512), 2 << 20)


def test_memory_is_used_again_only_when_nothing_refers_to_it():
    pool = Heap().pool()
    block = pool.take((10, 100), np.dtype(np.float32))
    address, view = block.address, np.asarray(block)[3:]
    rows = Buffer(block, address).rows(2, 8).rows(1, 3)
    assert (rows.address, rows.shape) == (address + 1200, (2, 100))
    assert (view.ctypes.data, view.shape, view.dtype) == (rows.address, (7, 100), np.float32)
    del block
    others = [pool.take((4000,), BYTE)]
    del view
    others.append(pool.take((4000,), BYTE))
    assert address not in [other.address for other in others]
    del rows
    assert pool.take((3990,), BYTE).address == address


def test_idle_memory_is_given_back_before_an_allocation_fails():
    pool = Heap().pool()
    pool.take((600_000,), BYTE)
    kept = pool.take((900_000,), BYTE)
    with pytest.raises(MemoryError):
        pool.take(kept.shape, BYTE)


def test_idle_memory_is_bounded_and_goes_with_the_pool(monkeypatch):
    monkeypatch.setattr(memory_pool, "MOST_IDLE", 100_000)
    pool = (heap := Heap(1 << 30)).pool()
    for size in range(1000, 60_000, 1000):
        pool.take((size,), BYTE)
        assert sum(map(len, heap.live.values())) <= 100_000 + block_size(size)
    last = pool.take((5,), BYTE)
    del pool
    assert last.address in heap.live
    del last
    gc.collect()
    assert not heap.live


def test_blocks_that_are_collected_with_their_pool_are_given_back():
    cycle = [(heap := Heap()).pool().take((100,), BYTE)]
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert not heap.live


@pytest.mark.parametrize("shape", [(0,), (7,), (3, 0), (3, 1001), (2, 3, 5)])
def test_arrays_come_back_from_a_device_unchanged(device, shape):
    values = np.random.default_rng(1).random(shape, np.float32)
    buffer = device.upload(values)
    assert np.array_equal(device.download(buffer), values)
    assert np.array_equal(device.download(buffer, 2), values[..., :2])
    assert np.array_equal(device.hand_over(buffer)(), values)
    assert np.array_equal(device.download(device.zeros(shape, np.int16)), np.zeros(shape))


def test_an_abandoned_copy_disturbs_no_later_one(cuda):
    for level in range(20):
        cuda.hand_over(cuda.upload(np.full(8 << 20, 255, np.uint8)))
        assert (cuda.hand_over(cuda.upload(np.full(8 << 20, level, np.uint8)))() == level).all()


def test_a_full_card_says_so_and_goes_on_working(cuda):
    with pytest.raises(DeviceError, match="out of memory: use a smaller --size"):
        cuda.empty(1 << 42, np.uint8)
    assert cuda.download(cuda.upload(np.arange(3))).tolist() == [0, 1, 2]
