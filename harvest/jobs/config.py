"""A config's [job] section, and finding the configs that have one."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from pathlib import Path
from typing import Any

from harvest.arguments import Given, one_of, option, parse_options, single, word_list, yes_or_no
from harvest.config.actions import file_name_part, read_actions
from harvest.config.durations import HOUR, duration
from harvest.config.files import Config
from harvest.config.ini import ConfigSection, parse_ini
from harvest.config.secrets import Secrets
from harvest.errors import ConfigError, suggest, without_password
from harvest.formats.conditions import Condition, read_conditions
from harvest.jobs.attempts import CHANGES
from harvest.jobs.recipients import check_targets
from harvest.textfiles import read_text

CONFIGS = Path("configs")

_EVENTS = ("failure", "recovery", *CHANGES, "findings")
# For a check, in place of what the environment gives
_STAND_INS = {"every": "1d", "notify_on": "new"}
SPIDERS = ("site", "search", "feed", "merge")
# Also of a file that cannot be parsed, or whose heading is misspelt
_SIGN_OF_A_JOB = re.compile(rb"^\W*?\[\s*job|^\s*every\s*=", re.IGNORECASE | re.MULTILINE)
_JOB_SECTION = re.compile(r"^\s*\[\s*job\s*\].*?(?=^\s*\[|\Z)", re.IGNORECASE | re.MULTILINE | re.DOTALL)


def _events(value: Any) -> tuple[str, ...]:
    return tuple(map(one_of(_EVENTS), word_list(value)))


def _index(value: Any) -> str:
    return "semantic" if single(value).lower() == "semantic" else "plain" if yes_or_no(value) else ""


def _path(example: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if single(value).lower() in {"yes", "no", "true", "false", "on", "off", "1", "0", "-"}:
            raise ValueError(f"{value!r} is not {example}")
        return single(value)

    return parse


@dataclass(frozen=True, kw_only=True)
class JobOptions:
    every: float | None = option(duration, None)
    timeout: float | None = option(duration, None)
    spider: str = option(one_of(SPIDERS), "")
    report: str = option(_path("a file; name one, such as feeds/{name}.html"), "")
    index: str = option(_index, "")
    static_search: str = option(_path("a folder; name one, such as feeds/{name}-search"), "")
    allow_private: bool = option(yes_or_no, False)
    ignore: str = option(single, "")
    notify: str = option(str, "")  # as written: its ${NAME}s are filled in when an alert is sent
    notify_on: tuple[str, ...] = option(_events, ("failure", "recovery"))
    notify_if: tuple[Condition, ...] = option(read_conditions, ())


@dataclass(frozen=True)
class Job:
    """A job with a broken config has `error`, and of its options only those for telling someone."""

    path: Path
    config: Config = field(default_factory=Config)
    options: JobOptions = field(default_factory=JobOptions)
    digest: str = ""
    error: str = ""

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def reference(self) -> str:
        """What a command calls it."""
        return self.name if self.path.parent == CONFIGS else str(self.path)

    @property
    def spider(self) -> str:
        return self.options.spider or self.config.spider

    @property
    def timeout(self) -> float:
        return self.options.timeout or (12 * HOUR if self.spider == "site" else HOUR)

    @property
    def state(self) -> str:
        """As written. A crawl in Redis has none."""
        return written(self.config, "state") or ("" if written(self.config, "redis") else f"state/{self.name}")


def default_formats(spider: str) -> list[str]:
    """No reader can subscribe to JSON Lines."""
    return ["jsonl"] if spider == "site" else ["jsonl", "atom"]


def written(config: Config, name: str, section: str = "options") -> str:
    return next((str(given.value).strip() for key, given in config[section].items() if key.lower() == name), "")


def secrets_of(config: Config) -> Secrets:
    """Those that this environment knows."""
    secrets = Secrets(required=False)
    for title in ("options", "sources", "headers", "login"):
        for name, given in config[title].items():
            secrets.fill_url(given, name)
    return secrets


def check_job(config: Config) -> None:
    """Raise ConfigError for a bad [job]. What comes from the environment is not checked."""
    if "job" not in config.sections:
        return
    section = ConfigSection(config["job"].place)
    for name, given in config["job"].items():
        if name.lower() == "notify":
            check_targets(given)
        elif "${" in given.value:
            given = given._replace(value=_STAND_INS.get(name.lower(), ""))
        section[name] = given
    options = _read_options(Config(config.name, config.sections | {"job": section}))
    if error := refusing_shared_files([Job(Path(config.name), config, options)])[0].error:
        raise ConfigError(error)


def _read_options(config: Config) -> JobOptions:
    section, secrets = config["job"], Secrets()
    given = {name: each if name.lower() == "notify" else secrets.fill(each, name) for name, each in section.items()}
    try:
        options = parse_options(JobOptions, given)
    except ConfigError as error:
        # A URL in the wrong place is one of notify's, and so a secret.
        raise ConfigError(re.sub(r"://\S+", "://...", secrets.as_written(str(error)))) from None
    place = f"{section.place}[job] "
    if "job" in config.sections and not options.every:
        raise ConfigError(f"{place}every is missing, as in every = 6h")
    needs = {"report": options.report, "index": options.index, "notify_on = findings": "findings" in options.notify_on}
    for key in filter(None, [*filter(needs.get, needs), options.static_search and "static_search"]):
        if (options.spider or config.spider) != "site" or written(config, "redis"):
            raise ConfigError(f"{place}{key} is only for the site spider with a state folder")
    if options.notify_if and not set(options.notify_on) & set(CHANGES):
        raise ConfigError(f"{place}notify_if limits the alerts new, changed and removed, and notify_on has none")
    return options


def load_job(path: Path) -> Job:
    text = digest = ""
    try:
        text = read_text(path)
        digest = blake2b(text.encode(), digest_size=8).hexdigest()
        config = Config.parse(text, str(path))
        return Job(path, config, _read_options(config), digest)
    except ConfigError as error:
        return Job(path, options=_alert_options(text), digest=digest, error=str(error))


def _alert_options(text: str) -> JobOptions:
    given: dict[str, Given] = {}
    with suppress(ConfigError):
        given = parse_ini("\n".join(_JOB_SECTION.findall(text)), "").get("job", {})
    for keys in ({"notify", "notify_on"}, {"notify"}):
        with suppress(ConfigError):
            return parse_options(JobOptions, {key: given[key] for key in given if key.lower() in keys})
    return JobOptions()


def _files_of(job: Job) -> list[str]:
    """Those whose names are known beforehand. What is wrong with an action is for the spider to say."""
    files = [f"feeds/{{name}}.{ending}" for ending in default_formats(job.spider)]
    with suppress(ConfigError):
        actions = read_actions(job.config, [name.lower() for name in job.config["actions"]])
        files = [action.file for action in actions] or files
    query = file_name_part(written(job.config, "query")) or "all"
    files = [*files, job.options.report, job.options.static_search]
    return [
        file.replace("{name}", job.name).replace("{query}", query)
        for file in files
        if file and "%(" not in file and not file.startswith(("stdout:", "/dev/"))
    ]


def refusing_shared_files(jobs: Sequence[Job]) -> list[Job]:
    """With an error for each that would overwrite another's file, or one of its own."""
    writers: dict[str, list[tuple[Job, str]]] = {}
    for job in jobs:
        for file in () if job.error else _files_of(job):
            writers.setdefault(os.path.realpath(os.path.expanduser(file)), []).append((job, file))
    errors = {}
    for sharers in (each for each in writers.values() if len(each) > 1):
        for job, file in sharers:
            others = ", ".join(other.name for other, _ in sharers if other is not job)
            clash = f"is also written by the job {others}" if others else "is named twice"
            errors[job.name] = f"{job.path}: {without_password(file)} {clash}; give each output a file of its own"
    # With another digest the job is due as soon as either config is mended.
    return [
        replace(job, error=errors[job.name], digest=f"{job.digest}!") if job.name in errors else job for job in jobs
    ]


def config_files() -> list[Path]:
    """Hidden files are editors' locks and copies."""
    return sorted(path for path in CONFIGS.glob("[!.]*") if path.suffix.lower() == ".ini" and not path.is_dir())


def find_jobs(others: Iterable[Path] = ()) -> list[Job]:
    """The jobs in configs/, and those among `others`."""
    jobs: dict[str, Job] = {}
    for path in [*config_files(), *filter(Path.is_file, others)]:
        if path.stem not in jobs and _may_be_a_job(path) and ((job := load_job(path)).error or job.options.every):
            jobs[job.name] = job
    return refusing_shared_files(list(jobs.values()))


def _may_be_a_job(path: Path) -> bool:
    try:
        # Without the NULs of UTF-16
        return bool(_SIGN_OF_A_JOB.search(path.read_bytes().replace(b"\0", b"").replace(b"\r", b"\n")))
    except OSError:
        return True


def named_jobs(references: Sequence[str]) -> list[Job]:
    known = {path.stem.lower(): path for path in config_files()}
    paths: dict[str, Path] = {}
    for reference in references:
        path = Path(reference).expanduser()
        if not path.is_file():
            if (name := reference.lower().removesuffix(".ini")) not in known:
                hint = f"; {suggest(name, known)}" if known else ""
                raise ConfigError(f"{reference!r} is neither a file nor a name in configs/{hint}")
            path = known[name]
        first = known.setdefault(path.stem.lower(), path)
        if not first.is_file() or not first.samefile(path):
            raise ConfigError(f"{path} and {first} would be the same job; rename one")
        paths[first.stem] = first
    others = [load_job(job.path) for job in find_jobs() if job.name not in paths]
    return refusing_shared_files([*map(load_job, paths.values()), *others])[: len(paths)]
