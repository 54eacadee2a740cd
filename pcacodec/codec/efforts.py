"""The effort ladder of the mixture: which decoder tools a file uses, and how hard the encoder searches."""

from typing import NamedTuple


class Search(NamedTuple):
    weight: float  #: lambda: the squared steps that a bit is worth
    shortlist: int  #: the most classes to try on a tile
    class_margin: float  #: how many bits of the selector's score a class may trail the best by, and still be tried
    partition_margin: float  #: the same for a partition
    tile_bits: float = 1.0  #: added to each tile's cost, for the time that it takes to decode


class Effort(NamedTuple):
    restoration: int  #: 0 for none, 1 for the small net, 2 for the large one
    trellis: bool
    level_net: bool
    search: Search


SCALAR_WEIGHT, TRELLIS_WEIGHT = 0.11, 0.085

EFFORTS = {
    1: Effort(0, False, False, Search(SCALAR_WEIGHT, 1, 0, 0)),
    2: Effort(1, False, False, Search(SCALAR_WEIGHT, 1, 0, 0)),
    3: Effort(1, False, False, Search(SCALAR_WEIGHT, 2, 1.5, 0)),
    4: Effort(1, False, False, Search(SCALAR_WEIGHT, 3, 2, 0.3)),
    5: Effort(1, False, False, Search(SCALAR_WEIGHT, 4, 2.5, 0.6)),
    6: Effort(1, False, False, Search(SCALAR_WEIGHT, 6, 3.5, 1.5)),
    7: Effort(2, True, False, Search(TRELLIS_WEIGHT, 6, 3.5, 1.5)),
    8: Effort(2, True, True, Search(TRELLIS_WEIGHT, 12, 5, 3)),
    9: Effort(2, True, True, Search(TRELLIS_WEIGHT, 32, 8, 6)),
}
