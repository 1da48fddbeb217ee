#!/usr/bin/env python3
"""The same as the `memory-console` command."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

if __name__ == "__main__":
    venv = Path(__file__).resolve().parent / ".venv"
    if Path(sys.prefix).resolve() != venv and not all(map(find_spec, ["django", "rattler"])):
        if not venv.exists():
            sys.exit("The dependencies are not installed yet. Run scripts/setup first.")
        os.execv(venv / "bin/python", [str(venv / "bin/python"), *sys.argv])

    from memory_console.cli import main

    main()
