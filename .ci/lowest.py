"""Prints each dependency of pyproject.toml, pinned to its lower bound."""

import tomllib
from pathlib import Path

for requirement in tomllib.loads(Path("pyproject.toml").read_text())["project"]["dependencies"]:
    print(requirement.replace(">=", "==", 1))
