"""The text of a learned config, with what it takes over from the user's other configs."""

from collections.abc import Sequence
from pathlib import Path

from w3lib.encoding import read_bom

from harvest.arguments import names_of
from harvest.atomicfile import FileOptions, save
from harvest.config.actions import check_field_names
from harvest.config.files import Config, load_config
from harvest.config.secrets import Secrets
from harvest.errors import ConfigError
from harvest.extract.urls import authority_of
from harvest.learning.draft import Draft, comment, without_entry
from harvest.learning.editing import ConfigText
from harvest.listings.extractor import Extractor
from harvest.listings.options import HitOptions
from harvest.textfiles import decode_text, read_bytes

CREDENTIALS = ("headers", "login")

_LEARNED_SECTIONS = ("options", "search", "hit")
_OWN_OPTIONS = (names_of(HitOptions) | {"query", "maximum_to_retrieve"}) - {"render"}
_MARK = "#:"  # starts the lines that `harvest learn` puts at the top, and replaces the next time


class ConfigFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._bytes = read_bytes(path)
        self.text = decode_text(self._bytes, str(path))
        self.config = Config.parse(self.text, str(path))
        self.has_credentials = any(self.config[title] for title in CREDENTIALS)
        self.own_options = _OWN_OPTIONS & {*self.config["options"]}
        self.own_sections = [title for title in self.config.sections if title not in {*_LEARNED_SECTIONS, *CREDENTIALS}]

    @property
    def host(self) -> str:
        return _host_of(self.config)

    @property
    def has_own_parts(self) -> bool:
        """Whether someone has added to what `harvest learn` writes."""
        return bool(self.has_credentials or self.own_options or {*self.own_sections} - {"detail"})

    @property
    def mode(self) -> int:
        return self.path.stat().st_mode & 0o777

    def back_up(self) -> None:
        """The name does not end in .ini, or `harvest run` would take the copy for a job."""
        save(f"{self.path}.bak", [self._bytes], FileOptions(mode=self.mode))

    def encoded(self, text: str) -> bytes:
        """With this file's encoding and line ends."""
        encoding, bom = read_bom(self._bytes)
        is_crlf = b"\r\n" in self._bytes.replace(b"\0", b"")
        return (bom or b"") + text.replace("\n", "\r\n" if is_crlf else "\n").encode(encoding or "utf-8")


def find_config_file(reference: str) -> ConfigFile:
    """By its path, or by its name in ./configs."""
    name = load_config(reference).name
    for path in (Path(reference.strip()).expanduser(), Path("configs", name)):
        if name and path.is_file():
            return ConfigFile(path)
    raise ConfigError(f"{reference!r} is no file here. Copy a config that came with harvest to configs/ first")


def _host_of(config: Config) -> str:
    """The host and port that its credentials are for, or "" if it names none."""
    places = [config["options"].get(name) for name in ("search_url", "host", "url")] + [config["login"].get("url")]
    url = next((Secrets(required=False).fill(given, "").value.strip() for given in places if given), "")
    return authority_of(url if "://" in url else f"//{url}").lower()


def check_lender(config: Config, url: str) -> None:
    host = _host_of(config)
    if not any(config[title] for title in CREDENTIALS):
        raise ConfigError(f"{config.name} has no [headers] or [login] to lend")
    if not host:
        raise ConfigError(f"{config.name} does not say which site its credentials are for: set search_url in [options]")
    if host != authority_of(url).lower():
        raise ConfigError(f"{config.name} has credentials for {host} alone, and the URL is on {authority_of(url)}")


def config_text(draft: Draft, heading: Sequence[str], lender: ConfigFile | None, old: ConfigFile | None) -> str:
    """All of the old config stays, but for what says how to ask the site and how to read its answer."""
    draft = Draft(hit=comment("One row for each hit, and its fields within the row")) | draft
    lines = [f"{_MARK} {' '.join(line.splitlines())}" for line in heading]
    own_options = own_sections = ""
    if old:
        written = ConfigText(old.text)
        lines += [line for line in written.heading() if not line.startswith(_MARK)]
        if old.own_options & {"max", "maximum_to_retrieve"}:
            draft.options = without_entry(draft.options, "max")
        own_options = written.entries("options", old.own_options - {*draft.options})
        own_sections = written.sections(old.own_sections)
        draft.detail = {} if "detail" in old.own_sections else draft.detail
    options, rules = Draft(draft.options).text(), Draft({}, draft.search, draft.hit, draft.detail).text()
    lent = ConfigText(lender.text).sections(CREDENTIALS) if lender else ""
    return "".join(f"{line}\n" for line in lines) + f"\n{options}{own_options}\n{rules}{lent}{own_sections}"


def missing_fields(config: Config, draft: Draft) -> list[str]:
    """A warning, if a section that was taken over names a field that the new rules lack."""
    try:
        check_field_names(config, Extractor(config, draft.query("").options).fields)
    except ConfigError as error:
        return [f"Mend this before the next run: {error}"]
    return []
