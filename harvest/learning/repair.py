"""Mending a config after a redesign: the rules that broke are learned anew from the hits of the last good run."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

from harvest.errors import HarvestError, LayoutChangedError
from harvest.items import Hit
from harvest.learning import markers
from harvest.learning.detail import mended_detail
from harvest.learning.draft import Draft
from harvest.learning.features import mean
from harvest.learning.guesses import Guesses
from harvest.learning.likelihood import squeezed
from harvest.learning.recognising import KnownList, find_known_list
from harvest.learning.trials import NONSENSE, Fetch, Trials
from harvest.listings.identity import change_urls
from harvest.listings.tracking import doubt_about_hits

# Shares of the known hits for which a rule gives yesterday's value. Sites do edit a title or a price.
_INTACT = 0.9
_LIKELY = 0.5
_RULE = re.compile(r"(.+)_(css|xpath|json|re|pat|template)")
_ROW_KEY = re.compile(r"rows?_(css|xpath|json)")
_PAGING_OPTIONS = ("search_page_param", "search_page_start", "search_page_step")


class CannotRepairError(HarvestError):
    def __str__(self) -> str:
        return f"nothing was changed: {super().__str__()}"


@dataclass
class Repaired:
    draft: Draft
    hits: list[Hit]
    known: int  # how many of them the last good run had
    notes: list[str]


class Repairer:
    def __init__(self, fetch: Fetch, query: str, draft: Draft, known: list[Hit]) -> None:
        self._trials = Trials(fetch, query)
        self._query = query
        self._old = draft
        self._known = known
        self._notes: list[str] = []

    async def repair(self) -> Repaired:
        request = self._trials.paging(self._old).request
        assert request
        self._page = page = await self._trials.page(request)
        row_rule = {key: value for key, value in self._old.hit.items() if _ROW_KEY.fullmatch(key.lower())}
        found = find_known_list(page, self._known, row_rule)
        barrier = markers.barrier(page, request.url)
        if barrier and not (found and found.is_main):
            raise CannotRepairError(f"{page.url} seems to be {barrier}, not a new layout")
        if not found:
            hits = self._hits(self._old)
            doubt = doubt_about_hits(
                [each.get("url") for each in self._known], [each.get("url") for each in hits], page.links
            )
            if not doubt and any(hit.id in {each.id for each in self._known} for hit in hits):
                return self._outcome(self._old)
            raise CannotRepairError(
                f"{page.url} has no list with the hits of the last good run. If the site is up and they have "
                "all left the page, start again with harvest learn URL -o CONFIG --force"
            )
        if found.is_aside and found.size < _INTACT * len(self._known):
            raise CannotRepairError(f"{page.url} has only a few of the hits, in what seems a sidebar")
        draft = self._mend_hit_rules(found, has_one_row_rule=bool(row_rule) and not self._has_other_row_rules())
        self._check_ids(draft, found)
        draft = await self._mend_page_rules(draft, found)
        detail, lost = await mended_detail(draft, found.known, self._trials)
        self._notes += [f"The [detail] rule for {name} finds nothing, and no other was found." for name in lost]
        return self._outcome(replace(draft, detail=detail))

    def _outcome(self, draft: Draft) -> Repaired:
        # As the spider will, which raises if a required field is still missing.
        self._trials.paging(draft).read(self._page)
        hits, ids = self._hits(draft), {hit.id for hit in self._known}
        hits = list({hit.id: hit for hit in hits if hit["url"] or hit["title"]}.values())
        return Repaired(draft, hits, sum(hit.id in ids for hit in hits), self._notes)

    def _hits(self, draft: Draft) -> list[Hit]:
        try:
            hits = draft.extractor(self._query).extract(self._page).hits
        except LayoutChangedError:
            return []
        secrets = draft.query(self._query).secrets
        for hit in hits if secrets else ():
            change_urls(hit, secrets.without_credentials)
        return hits

    def _has_other_row_rules(self) -> bool:
        return len(self._old.extractor().row_keys) > 1

    def _mend_hit_rules(self, found: KnownList, *, has_one_row_rule: bool) -> Draft:
        fields = list(self._old.extractor().field_keys)
        hits = self._hits(self._old)
        is_intact = all(_agreement(hits, found.known, name) >= _INTACT for name in fields)
        if is_intact and len({hit.id for hit in hits} - {hit.id for hit in self._known}) <= found.size:
            return self._old
        row_key, row_value = next(iter(found.rules.hit.items()))
        is_same_kind = any(key.lower().endswith("_json") for key in self._old.hit) == self._page.is_json
        if has_one_row_rule and is_same_kind:
            rules = {key: value for key, value in self._old.hit.items() if not _ROW_KEY.fullmatch(key.lower())}
        else:
            # Nothing of a pattern can be kept. These find no value, so each field is learned below.
            rules = {f"{name}_{'json' if self._page.is_json else 'css'}": "nothing" for name in fields}
            self._notes.append("All rules of [hit] were replaced by one for the rows and one for each field.")
        is_unchanged = self._old.hit.get(row_key, "").strip() == row_value.strip()
        draft = replace(self._old, hit={row_key: self._old.hit[row_key] if is_unchanged else row_value} | rules)
        # A template is made of other fields, so it comes after them.
        for name in sorted(fields, key=lambda name: f"{name}_template" in draft.hit):
            draft = self._mend_field(draft, name, found)
        return draft

    def _mend_field(self, draft: Draft, field: str, found: KnownList) -> Draft:
        values = _values(found.known, field)
        best, most = draft, _agreement(self._hits(draft), found.known, field)
        if most >= _INTACT:
            return draft
        usual = Draft(found.rules.options if field == "date" else {}, hit=_rules_of(found.rules.hit, {field}))
        for trial in _replacements(draft, field, chain([usual] * bool(usual.hit), found.rules_for(field, values))):
            if (agreement := _agreement(self._hits(trial), found.known, field)) > max(most, _LIKELY):
                best, most = trial, agreement
            if most == 1:
                break
        return best if most > _LIKELY else self._without_old_values(draft, field, usual, found)

    def _without_old_values(self, draft: Draft, field: str, usual: Draft, found: KnownList) -> Draft:
        """No rule gives yesterday's values. A count of replies, or a date such as "an hour ago", changes every day."""
        share = len(_values(self._hits(draft), field)) / found.size
        if field not in {"url", "title"} and share > len(_values(found.known, field)) / len(found.known) / 2:
            self._notes += [f"The rule for {field} gives other values than in the last good run."] * (field != "date")
            return draft
        if usual.hit:
            return next(_replacements(draft, field, [usual]))
        if not found.is_main:
            raise CannotRepairError(
                f"{self._page.url} has the hits only in what seems a sidebar, without their {field}"
            )
        self._notes.append(f"The new layout seems to have no {field}, so that field will be empty.")
        return draft

    def _check_ids(self, draft: Draft, found: KnownList) -> None:
        ids = {hit.id for hit in self._hits(draft)}
        lost = [hit for hit in found.known if hit.id not in ids]
        if len(lost) > (1 - _INTACT) * len(found.known) + 0.5:
            raise CannotRepairError(
                f"the list is at {self._page.url}, but hits such as {lost[0]['title']!r} have other URLs or ids, and "
                "would turn up as new. To accept that, start again with harvest learn URL -o CONFIG --force"
            )

    async def _mend_page_rules(self, draft: Draft, found: KnownList) -> Draft:
        keys = draft.extractor().page_keys
        asks = self._query and "no_results" in keys
        empty = await self._trials.page_if_any(draft.query(NONSENSE).request()) if asks else None
        guessed = found.guesses(draft, empty, self._query)
        if "count" in keys and draft.extractor().extract(self._page).count is None:
            bare = _without(draft, "count", "approximate_result_count")
            count = self._trials.proven_count(bare, guessed.count, [self._page], empty, found.size)
            draft = self._swapped(draft, bare, count, "the number of results")
        if keys.keys() & {"next", "next_button"} or self._old.options.get("search_page_param"):
            draft = await self._mend_paging(draft, guessed)
        if empty and not self._trials.finds_nothing(draft, empty):
            bare = _without(draft, "no_results")
            marker = self._trials.proven_marker(bare, guessed.no_results, [self._page], empty)
            draft = self._swapped(draft, bare, marker, "the no-results marker")
        return draft

    async def _mend_paging(self, draft: Draft, guessed: Guesses) -> Draft:
        if await self._trials.proven_paging(draft, [Draft()]):
            return draft
        used = re.findall(r"\{(\w+)\}", draft.search.get("next_template", ""))
        bare = _without(draft, "next", "_next_url", "next_button", *used)
        bare.options = {key: value for key, value in draft.options.items() if key not in _PAGING_OPTIONS}
        # The state knows a search by its first request.
        guesses = (guess for guess in guessed.paging if "search_url" not in guess.options)
        proven = await self._trials.proven_paging(bare, guesses)
        if proven:
            return bare | proven.rule
        if guessed.shows_pager or len(self._known) > len(self._hits(draft)):
            self._notes.append("No way to the next page was found, so the rules for paging were left as they are.")
        return draft

    def _swapped(self, draft: Draft, bare: Draft, rule: Draft, what: str) -> Draft:
        if not rule.search:
            self._notes.append(f"The rule for {what} finds nothing, and no other was found.")
        return bare | rule if rule.search else draft


def _rules_of(section: dict[str, str], fields: set[str]) -> dict[str, str]:
    return {
        key: value for key, value in section.items() if (rule := _RULE.fullmatch(key.lower())) and rule[1] in fields
    }


def _without(draft: Draft, *fields: str) -> Draft:
    gone = _rules_of(draft.search, set(fields))
    return replace(draft, search={key: value for key, value in draft.search.items() if key not in gone})


def _replacements(draft: Draft, field: str, rules: Iterable[Draft]) -> Iterator[Draft]:
    """The draft with each rule for the field. A new selector is tried with the user's own pattern too."""
    old = _rules_of(draft.hit, {field})
    pattern = {key: value for key, value in old.items() if key.lower().endswith("_re")}
    bare = replace(draft, hit={key: value for key, value in draft.hit.items() if key not in old})
    for rule in rules:
        if pattern and f"{field}_re" not in rule.hit:
            yield Draft(rule.options) | bare | Draft(hit=rule.hit | pattern)
        yield bare | rule


def _values(hits: list[Hit], field: str) -> list[str]:
    # A hit without a date of its own is stored with the day on which it was first seen.
    values = [value for hit in hits if (value := hit.get(field)) and value != hit.get("first_seen")]
    firsts = [value[0] if isinstance(value, list) else value for value in values]
    return [str(value["url"] if isinstance(value, dict) else value) for value in firsts]


def _agreement(hits: list[Hit], known: list[Hit], field: str) -> float:
    """The share of the known values that the hits have, with 1 if none is known. Of a date only the day counts."""

    def gists(each: list[Hit]) -> list[str]:
        return [squeezed(re.sub(r"(?<=^\d{4}-\d\d-\d\d)T.*", "", value)) for value in _values(each, field)]

    if field == "raw":
        return float(bool(gists(hits)))
    own = set(gists(hits))
    return mean(value in own for value in wanted) if (wanted := gists(known)) else 1
