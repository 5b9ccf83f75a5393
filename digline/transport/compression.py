"""Undoes a reply's content encoding."""

from __future__ import annotations

import contextlib
import zlib


def decompress(body: bytes, encoding: str) -> bytes:
    """As much of `body` as has arrived: a client may hang up before gzip's trailer."""
    if not encoding:
        return body
    for name in reversed([each.strip().lower() for each in encoding.split(",")]):
        if name in ("gzip", "x-gzip", "deflate"):
            body = _inflate(body)
        elif name not in ("", "identity"):
            body = _decompress_with_extra(body, name)
    return body


def _inflate(body: bytes) -> bytes:
    try:
        return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body)
    except zlib.error:  # some servers send deflate without its header
        return zlib.decompressobj(-zlib.MAX_WBITS).decompress(body)


def _decompress_with_extra(body: bytes, name: str) -> bytes:
    """Brotli or zstd, which a client asks for only where the library for it is installed."""
    import httpx2

    reply = httpx2.Response(200, headers={"content-encoding": name}, content=iter([body]))
    pieces = []
    with contextlib.suppress(httpx2.DecodingError):
        for piece in reply.iter_bytes():
            pieces.append(piece)
    return b"".join(pieces)
