"""Owen-scrambled Sobol points that are stratified across neighbouring texels too.

The texels of a tile take consecutive runs of one sequence, in Morton order (Ahmed and Wonka, 2020).
Any aligned block of texels then holds one well-stratified set, so their mean has far less noise
than that of independent texels. The scrambling is Burley's hash (2020).
"""

from ...runtime.compiler import inline

_WORD = 0xFFFFFFFF
_TILE_BITS = 6


@inline
def mix_bits(value: int) -> int:
    """Return a 32-bit hash of a whole number that is not negative."""
    value = (value ^ value >> 32) & _WORD
    value = (value ^ value >> 16) * 0x21F0AAAD & _WORD
    value = (value ^ value >> 15) * 0x735A2D97 & _WORD
    return value ^ value >> 15


@inline
def _reverse_bits(word: int) -> int:
    word = (word & 0x55555555) << 1 | word >> 1 & 0x55555555
    word = (word & 0x33333333) << 2 | word >> 2 & 0x33333333
    word = (word & 0x0F0F0F0F) << 4 | word >> 4 & 0x0F0F0F0F
    word = (word & 0x00FF00FF) << 8 | word >> 8 & 0x00FF00FF
    return (word & 0xFFFF) << 16 | word >> 16


@inline
def _scramble(word: int, seed: int) -> int:
    """Return a word with each bit flipped by a hash of the bits below it, and then reversed."""
    word ^= word * 0x3D20ADEA & _WORD
    word = (word + seed & _WORD) * (seed >> 16 | 1) & _WORD
    word ^= word * 0x05526C56 & _WORD
    word ^= word * 0x53A22864 & _WORD
    return _reverse_bits(word)


@inline
def sobol_2d(index: int, seed: int) -> tuple[float, float]:
    """Return a point of the unit square from the shuffled, scrambled sequence that `seed` names."""
    first = second = _scramble(_reverse_bits(index), seed)
    second ^= second >> 1 & 0x55555555  # the second dimension's matrix is Pascal's triangle, mod 2
    second ^= second >> 2 & 0x33333333
    second ^= second >> 4 & 0x0F0F0F0F
    second ^= second >> 8 & 0x00FF00FF
    second ^= second >> 16
    u, v = _scramble(first, mix_bits(seed + 1)), _scramble(second, mix_bits(seed + 2))
    return u * 2.0**-32, v * 2.0**-32


@inline
def texel_sequence(x: int, y: int, samples: int, seed: int) -> tuple[int, int]:
    """Return the index of the first of a pixel's `samples`, and the seed of its tile's sequence."""
    morton = 0
    for bit in range(_TILE_BITS):
        morton |= (x >> bit & 1) << 2 * bit | (y >> bit & 1) << 2 * bit + 1
    return morton * samples, mix_bits(mix_bits(seed) + (x >> _TILE_BITS << 16 | y >> _TILE_BITS))
