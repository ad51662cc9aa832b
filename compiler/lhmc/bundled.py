"""Files that a checkout has at its top, and the wheel inside the package."""

from pathlib import Path


def bundled(path: str) -> Path:
    package = Path(__file__).parent
    return package / path if (package / path).exists() else package.parents[1] / path
