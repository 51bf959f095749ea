"""Sort each row's items with one sorting network for all lanes, in O(m log^2 m) and without branches."""

from typing import Any

from fastscore.compilation import inline, outline
from fastscore.compilation.lanes import maximum, minimum, where
from fastscore.families.items import Items, item, put


def _network(exchange: Any) -> Any:
    def sort(items: Items, companion: Items) -> None:
        """Batcher's merge exchange (Knuth, The Art of Computer Programming, algorithm 5.2.2M)."""
        size, top = items.size, 1
        while 2 * top < size:
            top *= 2
        run = top
        while run:
            reach, offset, distance = top, 0, run
            while distance:
                for first in range(offset, size - distance, 2 * run):
                    for low in range(first, min(first + run, size - distance)):
                        exchange(items, companion, low, low + distance)
                reach, offset, distance = reach >> 1, run, reach - run
            run >>= 1

    return outline(sort)


@inline
def _exchange(items: Items, companion: Items, low: int, high: int) -> None:
    a, b = item(items, low), item(items, high)
    put(items, low, minimum(a, b))
    put(items, high, maximum(b, a))


@inline
def _exchange_pairs(items: Items, companion: Items, low: int, high: int) -> None:
    # Ties go by the companion, so that the order never depends on the network's size.
    tied = (item(items, high) == item(items, low)) & (item(companion, high) < item(companion, low))
    swap = (item(items, high) < item(items, low)) | tied
    for both in (items, companion):
        a, b = item(both, low), item(both, high)
        put(both, low, where(swap, b, a))
        put(both, high, where(swap, a, b))


_sort = _network(_exchange)
# Sorts its first argument in place, and moves the second's items with it.
sort_pairs = _network(_exchange_pairs)


@inline
def sort(items: Items) -> Items:
    """Sort in place. Padding must be inf, so that it stays at the end."""
    _sort(items, items)
    return items
