"""Where the files that come with the app are."""

from pathlib import Path

# A wheel and the executable carry them inside the package. A checkout has them beside it.
_PACKAGE = Path(__file__).parents[1]
_RESOURCES = _PACKAGE if (_PACKAGE / "look").is_dir() else _PACKAGE.parent / "resources"

LOOK = _RESOURCES / "look"
SAMPLE_TEXT = _RESOURCES / "sample" / "Tavern names.txt"
