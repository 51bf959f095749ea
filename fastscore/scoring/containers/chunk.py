"""Where a chunk lies in a larger array, so that its draws and messages are those of the whole."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscore.scoring.feeds import Shape


class Chunk(NamedTuple):
    start: tuple[int, ...]
    whole: Shape

    def place(self, within: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(first + offset for first, offset in zip(self.start, within, strict=True))

    def positions(self, shape: Shape) -> NDArray[np.int64]:
        """Each row's place in the whole array, in C order."""
        positions = np.zeros((), np.int64)
        for first, length, whole in zip(self.start, shape, self.whole, strict=True):
            positions = np.add.outer(positions * whole, np.arange(first, first + length))
        return positions.reshape(-1)
