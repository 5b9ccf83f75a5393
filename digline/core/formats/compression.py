"""The two compressed forms of digline's generated files, which `zcat` and `xzcat` can read."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from typing import Any

from digline.core.basics.refusal import RefusedError
from digline.core.formats import codec

_XZ = b"\xfd7zXZ\0"
_GZIP_WINDOW = 31


def compress(document: object, *, for_git: bool = False) -> bytes:
    """A document as gzip, which is quick, or `for_git` as xz.

    Two xz files have nothing in common after their first different byte. So git never takes a
    new one for a renamed old one, which would be a conflict when two branches both replace that.
    """
    data = codec.encode(document)
    if for_git and (lzma := _lzma()):
        options = {"id": lzma.FILTER_LZMA2, "preset": 2, "dict_size": max(len(data), 4096)}
        return bytes(lzma.compress(data, filters=[options]))
    return zlib.compress(data, 6 if for_git else 1, _GZIP_WINDOW)


def decompress(data: bytes, decode: Callable[[bytes], Any], file: object) -> Any:
    """The document in `data`. Both forms have a checksum, so a torn file is refused."""
    if data.startswith(codec.LFS_POINTER):
        raise codec.lfs_refusal(file)
    is_xz = data.startswith(_XZ)
    if is_xz and not _lzma():
        raise RefusedError(f"{file} needs the lzma module, and this Python was built without it")
    damage = _lzma().LZMAError if is_xz else zlib.error
    try:
        plain = _lzma().decompress(data) if is_xz else zlib.decompress(data, _GZIP_WINDOW)
    except damage:
        raise RefusedError(f"{file} is damaged") from None
    document = codec.decode_as(decode, plain, file, 1)
    codec.check_format(document.format, file, 1)
    return document


def _lzma() -> Any:
    try:
        import lzma
    except ImportError:
        return None
    return lzma
