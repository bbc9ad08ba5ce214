"""Seeded damage to a file: to its bytes, its words, its lines, and the tree of its JSON."""

import json
import re

_WORDS = re.compile(rb'"[^"\n]*"|[\w.+-]+|\s+|.', re.DOTALL)
_AWKWARD = [
    *b"nan -inf 1e999 1e-999 -0 0 -1 2147483648 18446744073709551616 0x10 1_0 1,5 1.234,5".split(),
    *b"null true [] {} () [[ ]] (( )) \" ' \\ , ; = : # // . - + ! % -- %00 ../..".split(),
    *(b"", b" ", b"\t", b"\n", b"\r", b"\0", b"\xff", b"\xef\xbb\xbf", b'""', b'"\\ud800"'),
    *(b"9" * 5000, b"0x" + b"f" * 5000, b"1979-05-27", "٣²\u2212\u0130ß".encode()),
]
_VALUES = [None, True, 0, -1, 1.5, 2**31, 2**70, float("nan"), "", "x", "\0", "\ud800", [], {}]
_VALUES += [[[]], [0], [0, 0, 0], [None] * 3, {"": None}, [[0, 0, 0], [9, 9, 9]]]
_ENCODINGS = "utf-8-sig", "utf-16", "utf-16-be", "utf-32-le", "cp1252"


def _bytes(rng, data):
    at, length = rng.randint(0, len(data)), rng.choice((1, 1, 2, 4, 8, 64))
    filler = rng.choice((b"", rng.randbytes(length), bytes(length), b"\xff" * length))
    return data[:at] if rng.random() < 0.15 else data[:at] + filler + data[at + length :]


def _pieces(rng, pieces):
    """Drop, repeat, swap or replace one."""
    if pieces:
        at, other = rng.randrange(len(pieces)), rng.choice(pieces)
        awkward = rng.choice(_AWKWARD)
        choices = b"", pieces[at] * 2, other, pieces[at] + other, awkward, pieces[at] + awkward
        pieces[at] = rng.choice(choices)
    return b"".join(pieces)


def _words(rng, data):
    return _pieces(rng, _WORDS.findall(data))


def _lines(rng, data):
    return _pieces(rng, data.splitlines(keepends=True))


def _encoding(rng, data):
    return data.decode(errors="replace").encode(rng.choice(_ENCODINGS), errors="replace")


def _changed(rng, value):
    if not (value and isinstance(value, list | dict)) or rng.random() < 0.15:
        return rng.choice(_VALUES)
    copy = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del copy[key]
    else:
        copy[key] = _changed(rng, value[key])
    return copy


def _tree(rng, data):
    """Change one value of the JSON that it is, or that its first line is."""
    for text, joint, rest in ((data, b"", b""), data.partition(b"\n")):
        try:
            return json.dumps(_changed(rng, json.loads(text))).encode() + joint + rest
        except (ValueError, RecursionError):
            continue
    return _words(rng, data)


def damaged(rng, data):
    """After one to four changes."""
    changes = _bytes, _words, _lines, _tree, _encoding
    for change in rng.choices(changes, (4, 8, 2, 6, 0.5), k=rng.choice((1, 1, 2, 4))):
        data = change(rng, data)
    return data


def stretched(rng, data, size):
    """With a few of its words, or one of its lines, repeated until it is about this long.

    That finds work which grows faster than its input. Numbered repeats also defeat a cache.
    """
    pieces = _WORDS.findall(data) if rng.random() < 0.7 else data.splitlines(keepends=True)
    first = rng.randrange(len(pieces))
    last = first + rng.choice((1, 1, 2, 3, 8))
    run = b"".join(pieces[first:last])
    if rng.random() < 0.3 and (letters := re.search(rb"[A-Za-z]{3,}", run)):
        head, tail = run[: letters.end()], run[letters.end() :]
        middle = b"".join(b"%s%d%s" % (head, n, tail) for n in range(size // (len(run) + 6)))
    else:
        middle = run * (size // len(run))
    return b"".join([*pieces[:first], middle, *pieces[last:]])
