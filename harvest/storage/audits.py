"""What earlier audits of a state folder found."""

from pathlib import Path
from typing import Any

import orjson

from harvest.atomicfile import save
from harvest.errors import HarvestError
from harvest.storage.database import check_version

FILE_NAME = "audits.json"
FORMAT = 2
RUNS_REMEMBERED = 30

# `run`, `finished_at`, `pages`, `pages_without_noindex`, `counts` by severity, the findings' `keys`,
# and since format 2 the keys that `--fail-on new` has `refused`
AuditedRun = dict[str, Any]


def read_audits(folder: Path) -> list[AuditedRun]:
    """The oldest comes first."""
    path = folder / FILE_NAME
    try:
        stored = orjson.loads(path.read_bytes())
        check_version(path, stored["format"], FORMAT)
        return sorted(stored["runs"], key=lambda run: run["run"])
    except FileNotFoundError:
        return []
    except OSError as error:
        raise HarvestError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise HarvestError(f"{path} is damaged; restore it, or delete it to start the trend afresh") from error


def write_audits(folder: Path, runs: list[AuditedRun]) -> None:
    """Only the last two need their keys: to tell what is new in the last run, and in the next."""
    older = [run | {"keys": "", "refused": ""} for run in runs[-RUNS_REMEMBERED:-2]]
    save(folder / FILE_NAME, [orjson.dumps({"format": FORMAT, "runs": older + runs[-2:]})])
