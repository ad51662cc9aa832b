"""An exported JSON file as data."""

import json
from typing import Any

import msgspec


def parse_json(data: bytes | str) -> Any:
    """Raises ValueError with the place. The API hands a document over as a JSON string, which is unwrapped."""
    try:
        text = data if isinstance(data, str) else data.decode("utf-8-sig")
        parsed = msgspec.json.decode(text)
    except UnicodeError:
        raise ValueError("it is not UTF-8; save it again in that encoding") from None
    except RecursionError:
        raise ValueError("it nests too deeply") from None
    except msgspec.DecodeError as error:
        raise ValueError(f"it is not JSON: {_placed(text) or error}") from None
    return parse_json(parsed) if isinstance(parsed, str) and parsed.lstrip().startswith("{") else parsed


def _placed(text: str) -> ValueError | None:
    """The standard parser is slower, but gives line and column."""
    try:
        json.loads(text)
    except ValueError as error:
        return error
    return None
