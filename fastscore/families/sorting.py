"""Sort each row's items with one network for all lanes, in O(m log^2 m) and without branches."""

from typing import Any

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import WIDTH, Lanes, maximum, minimum, where
from fastscore.families.items import Items, item, put
from fastscore.special.elementary import INF

_CACHED = 2048 // WIDTH  # items that fill 16 KB, and so stay in the first-level cache


def _bitonic_sort(fetch: Any, order: Any, deposit: Any) -> Any:
    @outline
    def sweep(items: Items, companion: Items, quarter: int, mirrored: bool, first: int, stop: int) -> None:
        """Two layers of the network at once, on blocks of four quarters, which halves loads and stores."""
        size = items.size
        while first < min(stop, size):
            last = first ^ (4 * quarter - 1) if mirrored else first + 3 * quarter
            # Places past the end all stand for the spare one, which holds inf.
            places = first, min(first + quarter, size), min(last - quarter, size), min(last, size)
            a, b = fetch(items, companion, places[0]), fetch(items, companion, places[1])
            c, d = fetch(items, companion, places[2]), fetch(items, companion, places[3])
            if mirrored:
                (a, d), (b, c) = order(a, d), order(b, c)
            else:
                (a, c), (b, d) = order(a, c), order(b, d)
            (a, b), (c, d) = order(a, b), order(c, d)
            deposit(items, companion, places[0], a)
            deposit(items, companion, places[1], b)
            deposit(items, companion, places[2], c)
            deposit(items, companion, places[3], d)
            first = ((first | 3 * quarter) + 1) & ~(3 * quarter)

    @outline
    def settle(items: Items, companion: Items, quarter: int, first: int, stop: int) -> None:
        """The layers of a merge that follow those on `quarter`."""
        while quarter > 1:
            quarter = max(1, quarter >> 2)
            sweep(items, companion, quarter, False, first, stop)

    @outline
    def sort(items: Items, companion: Items) -> None:
        """Batcher's bitonic sort (1968), in the form in which every block rises.

        Layers that stay within a span of `_CACHED` items are all done on one span before the next.
        """
        size, quarter = items.size, 1
        put(items, size, INF)
        put(companion, size, INF)
        for first in range(0, size, _CACHED):
            sweep(items, companion, 1, False, first, first + _CACHED)
            quarter = 1
            while 2 * quarter < min(size, _CACHED):
                sweep(items, companion, quarter, True, first, first + _CACHED)
                settle(items, companion, quarter, first, first + _CACHED)
                quarter *= 2
        while 2 * quarter < size:
            sweep(items, companion, quarter, True, 0, size)
            rest = quarter
            while rest > _CACHED:
                rest >>= 2
                sweep(items, companion, rest, False, 0, size)
            for first in range(0, size, _CACHED):
                settle(items, companion, rest, first, first + _CACHED)
            quarter *= 2

    return sort


@inline
def _fetch(items: Items, companion: Items, position: int) -> Lanes:
    return item(items, position)


@inline
def _order(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    return minimum(a, b), maximum(b, a)


@inline
def _deposit(items: Items, companion: Items, position: int, value: Lanes) -> None:
    put(items, position, value)


Pair = tuple[Lanes, Lanes]


@inline
def _fetch_pair(items: Items, companion: Items, position: int) -> Pair:
    return item(items, position), item(companion, position)


@inline
def _order_pairs(a: Pair, b: Pair) -> tuple[Pair, Pair]:
    # Ties go by the companion, so that the order never depends on the network's size.
    swap = (b[0] < a[0]) | ((b[0] == a[0]) & (b[1] < a[1]))
    return (minimum(b[0], a[0]), where(swap, b[1], a[1])), (maximum(a[0], b[0]), where(swap, a[1], b[1]))


@inline
def _deposit_pair(items: Items, companion: Items, position: int, pair: Pair) -> None:
    put(items, position, pair[0])
    put(companion, position, pair[1])


_sort = _bitonic_sort(_fetch, _order, _deposit)
# Sorts its first argument in place, and moves the second's items with it.
sort_pairs = _bitonic_sort(_fetch_pair, _order_pairs, _deposit_pair)


@inline
def sort(items: Items) -> Items:
    """Sort in place. Padding must be inf, so that it stays at the end."""
    if not items.is_sorted:
        _sort(items, items)
    return items
