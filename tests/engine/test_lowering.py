"""Kernels are translated by our own code, so they must mean what the same Python means."""

import itertools

import numpy as np
import pytest

from upweight.compiled.jit import kernel

CUBE = np.arange(60.0).reshape(3, 4, 5)
ENDS = (-9, -4, -1, 0, 2, 4, 9)


def index(cube, i, start, stop, found):
    found[0], found[1], found[2] = cube[i, i, i], cube[-1, 0, i], cube[np.uint8(1)][i][i]
    plane, line, tail = cube[i, start:stop], cube[i, i, start:stop], cube[start:, i, i]
    found[3], found[4], found[5], found[6] = plane.size, len(plane), line.size, tail[:stop].size
    for k in range(len(plane)):
        found[7] += (k + 1) * plane[k, i]
    for value in line:
        found[8] = 100 * found[8] + value
    for k in range(tail.size):
        tail[k] = -k
    cube[i, -1, i] = 7


@pytest.mark.parametrize("arrange", [np.array, np.asfortranarray, lambda cube: cube.copy()[::-1, :, ::-1]])
def test_indexing_agrees_with_numpy(arrange):
    compiled = kernel(index)
    for i, start, stop in itertools.product(range(-3, 3), ENDS, ENDS):
        ours, theirs = (arrange(CUBE), np.zeros(9)), (arrange(CUBE), np.zeros(9))
        compiled(ours[0], i, start, stop, ours[1])
        index(theirs[0], i, start, stop, theirs[1])
        np.testing.assert_equal(ours, theirs)


def count(start, stop, step):
    n_turns = total = 0
    for value in range(start, stop, step):
        n_turns, total = n_turns + 1, total + value
    return n_turns, total, start // step, start % step, min(start, stop / 2), max(start, step)


def test_ranges_and_arithmetic_agree_with_python():
    compiled = kernel(count)
    for bounds in itertools.product(ENDS, ENDS, (-3, -1, 1, 2, 5)):
        assert compiled(*bounds) == count(*bounds)
