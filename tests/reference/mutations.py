"""Seeded mutations for fuzzing: of a file's bytes, tokens, lines, JSON values and encoding."""

import json
import re

_TOKEN_PATTERN = re.compile(rb'"[^"\n]*"|[\w.+-]+|\s+|.', re.DOTALL)
_EDGE_CASE_TOKENS = [
    *b"nan -inf 1e999 1e-999 -0 0 -1 2147483648 18446744073709551616 0x10 1_0 1,5 1.234,5".split(),
    *b"null true [] {} () [[ ]] (( )) \" ' \\ , ; = : # // . - + ! % -- %00 ../..".split(),
    *(b"", b" ", b"\t", b"\n", b"\r", b"\0", b"\xff", b"\xef\xbb\xbf", b'""', b'"\\ud800"'),
    *(b"9" * 5000, b"0x" + b"f" * 5000, b"1979-05-27", "٣²\u2212\u0130ß".encode()),
]
_EDGE_CASE_VALUES = [
    None,
    True,
    0,
    -1,
    1.5,
    2**31,
    2**70,
    float("nan"),
    "",
    "x",
    "\0",
    "\ud800",
    [],
    {},
]
_EDGE_CASE_VALUES += [[[]], [0], [0, 0, 0], [None] * 3, {"": None}, [[0, 0, 0], [9, 9, 9]]]
_ENCODINGS = "utf-8-sig", "utf-16", "utf-16-be", "utf-32-le", "cp1252"


def _mutate_bytes(rng, data):
    """Return `data` truncated, or with a short run of bytes deleted or overwritten."""
    index, length = rng.randint(0, len(data)), rng.choice((1, 1, 2, 4, 8, 64))
    filler = rng.choice((b"", rng.randbytes(length), bytes(length), b"\xff" * length))
    return data[:index] if rng.random() < 0.15 else data[:index] + filler + data[index + length :]


def _mutate_one_piece(rng, pieces):
    """Drop, repeat, extend or replace one item of the list `pieces`, and return the list joined."""
    if pieces:
        index, other = rng.randrange(len(pieces)), rng.choice(pieces)
        token = rng.choice(_EDGE_CASE_TOKENS)
        choices = b"", pieces[index] * 2, other, pieces[index] + other, token, pieces[index] + token
        pieces[index] = rng.choice(choices)
    return b"".join(pieces)


def _mutate_token(rng, data):
    return _mutate_one_piece(rng, _TOKEN_PATTERN.findall(data))


def _mutate_line(rng, data):
    return _mutate_one_piece(rng, data.splitlines(keepends=True))


def _reencode(rng, data):
    return data.decode(errors="replace").encode(rng.choice(_ENCODINGS), errors="replace")


def _mutate_value(rng, value):
    """Return a copy of a JSON value with one random part replaced or deleted."""
    if not (value and isinstance(value, list | dict)) or rng.random() < 0.15:
        return rng.choice(_EDGE_CASE_VALUES)
    copy = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del copy[key]
    else:
        copy[key] = _mutate_value(rng, value[key])
    return copy


def _mutate_json(rng, data):
    """Return `data` with one JSON value changed, if it or its first line is JSON.

    If neither is JSON, one token is changed instead.
    """
    for text, separator, rest in ((data, b"", b""), data.partition(b"\n")):
        try:
            return json.dumps(_mutate_value(rng, json.loads(text))).encode() + separator + rest
        except (ValueError, RecursionError):
            continue
    return _mutate_token(rng, data)


def corrupt(rng, data):
    """Return the bytes `data` after one, two or four random mutations."""
    changes = _mutate_bytes, _mutate_token, _mutate_line, _mutate_json, _reencode
    for change in rng.choices(changes, (4, 8, 2, 6, 0.5), k=rng.choice((1, 1, 2, 4))):
        data = change(rng, data)
    return data


def inflate(rng, data, size):
    """Return `data` with a few tokens or lines repeated to about `size` bytes.

    Such input finds work that grows faster than linearly. Some repeats are numbered, which also
    defeats a cache.
    """
    pieces = _TOKEN_PATTERN.findall(data) if rng.random() < 0.7 else data.splitlines(keepends=True)
    first = rng.randrange(len(pieces))
    last = first + rng.choice((1, 1, 2, 3, 8))
    run = b"".join(pieces[first:last])
    if rng.random() < 0.3 and (letters := re.search(rb"[A-Za-z]{3,}", run)):
        head, tail = run[: letters.end()], run[letters.end() :]
        middle = b"".join(b"%s%d%s" % (head, n, tail) for n in range(size // (len(run) + 6)))
    else:
        middle = run * (size // len(run))
    return b"".join([*pieces[:first], middle, *pieces[last:]])
