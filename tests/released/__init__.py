"""What each released commit offered and stored. `scripts/pin-release COMMIT` makes a folder."""

from pathlib import Path

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/interface.json"))
