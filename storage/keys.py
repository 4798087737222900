"""Names derived from content."""

import hashlib
import json
from typing import Any


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def key_of(*parts: Any) -> str:
    """Hash JSON values. The order of a table's entries does not matter."""
    return checksum(json.dumps(parts, sort_keys=True).encode())
