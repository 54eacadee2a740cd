"""The content of the metadata chunk: named values, each raw bytes or JSON, deflated together."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from pcacodec.errors import LimitError, UsageError
from pcacodec.format.fields import damaged, deflate, inflate, read_tagged, tagged
from pcacodec.format.limits import MAX_METADATA_BYTES

_BYTES, _JSON = range(2)


def _plain(value: object) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is neither bytes nor a JSON value")


def pack(metadata: Mapping[str, Any]) -> bytes:
    content = bytearray()
    for name, value in metadata.items():
        if not isinstance(name, str):
            raise UsageError(f"metadata names must be strings, not {name!r}")
        try:
            content += tagged(0, name.encode())
            if isinstance(value, bytes | bytearray | memoryview):
                content += tagged(_BYTES, bytes(value))
            else:
                content += tagged(_JSON, json.dumps(value, separators=(",", ":"), default=_plain).encode())
        except (TypeError, ValueError) as error:
            raise UsageError(f"metadata {name!r} cannot be stored: {error}") from None
    if len(content) > MAX_METADATA_BYTES:
        raise LimitError(f"the metadata takes {len(content):,} bytes; the limit is {MAX_METADATA_BYTES:,}")
    return deflate(bytes(content))


def unpack(chunk: bytes) -> dict[str, Any]:
    content, offset, metadata = inflate(chunk, MAX_METADATA_BYTES, "metadata"), 0, {}
    try:
        while offset < len(content):
            _, label, offset = read_tagged(content, offset)
            kind, value, offset = read_tagged(content, offset)
            if (name := label.decode()) in metadata:
                raise damaged(f"its metadata holds {name!a} twice")
            metadata[name] = json.loads(value.decode()) if kind == _JSON else value
    except (IndexError, ValueError, RecursionError):
        raise damaged("its metadata cannot be read") from None
    return metadata
