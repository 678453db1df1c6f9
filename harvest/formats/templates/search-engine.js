// Ranks the pages of a static index as harvest/index/scoring.py and ranking.py do, with their weights.
const {Vocabulary, all, sum, stripped} = await import(`./search-words.js${new URL(import.meta.url).search}`);

const PAGE_SIZE = 10, MAX_PAGE = 100;
// The constants of BM25, as tantivy has them
const K1 = 1.2, B = 0.75;

async function load(name) {
  const response = await fetch(new URL(name, import.meta.url));
  if (!response.ok) throw new Error(`${response.url}: status ${response.status}`);
  return response.json();
}

export async function open() {
  const index = new Vocabulary(await load("about.json"), load);
  return (words, options) => answer(index, String(words).trimStart(), options);
}

async function answer(index, query, {page = 1, marks = false}) {
  const {MAX_QUERY_LENGTH, MAX_WORDS} = index.searching;
  if (!(Number.isInteger(page = Number(page)) && page >= 1 && page <= MAX_PAGE)) return {error: `page must be a number from 1 to ${MAX_PAGE}`};
  if ([...query].length > MAX_QUERY_LENGTH) return {error: `the query is longer than ${MAX_QUERY_LENGTH} characters`};
  const clauses = await index.parse(query);
  if (clauses.length > MAX_WORDS) return {error: `the query has more than ${MAX_WORDS} words`};
  const wanted = clauses.filter(each => !each.scope), completes = !/\s$/.test(query);
  let typed = await index.lookUp(wanted, completes);
  if (typed.every(word => word.isStopWord || word.isOnEveryPage || word.isExcluded)) {
    typed = await index.lookUp(wanted.map(each => ({...each, isNeeded: true})), completes);
  }
  const [scoring, corrected] = await understood(index, typed, await inScope(index, clauses.filter(each => each.scope)));
  const ranked = scoring.rank(), shown = ranked.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  const hits = await all(shown, async candidate => {
    const {marks: pieces, ...hit} = await readHit(index, scoring, candidate);
    return marks ? {...hit, marks: pieces} : hit;
  });
  const excluded = typed.filter(word => word.isExcluded).map(word => word.text);
  return {query: query.trimEnd(), corrected: ranked.length ? corrected : null, total: ranked.length, page, hits, excluded};
}

const siteRoot = index => new URL(index.about.root, new URL("..", import.meta.url));

// Whether a page is where in: and lang: say. Of several paths or languages, it needs one.
async function inScope(index, scopes) {
  const lists = await all(scopes, async ({scope, text}) => {
    let path = `/${stripped(text.replace(/^\w+:\/\/[^/]*|^\.\/|[?#].*/g, ""), "/")}/`;
    try { path = decodeURIComponent(path); } catch { /* A stray % is itself. */ }
    // The paths of built files do not have the sub-path under which the site is published.
    const root = decodeURI(siteRoot(index).pathname), paths = path.startsWith(root) ? [path, path.slice(root.length)] : [path];
    const keys = scope === "in" ? paths.map(each => stripped(each, "/")) : [text.replaceAll("_", "-")];
    const rows = await all(keys, key => index.get("names", index.names.SCOPES[scope] + key.toLowerCase()));
    return new Set(rows.find(Boolean)?.map(([page]) => page));
  });
  return page => scopes.every(({scope, isExcluded}, place) => isExcluded
    ? !lists[place].has(page)
    : scopes.some((other, at) => other.scope === scope && !other.isExcluded && lists[at].has(page)));
}

async function understood(index, typed, isInScope) {
  const scored = (words, asTyped) => new Scoring(index, words, asTyped, isInScope).withNames();
  const words = await index.takenApart(typed, /[^\p{L}\p{N}_-]+/u), scoring = await scored(words, typed);
  if (words.every(word => word.pages) || scoring.named.size) return [scoring, null];
  for (const onlyIfSure of [false, true]) {
    const mended = await index.corrected(words, onlyIfSure);
    if (mended.every((word, place) => word === words[place])) break;
    const other = await scored(mended, mended);
    if (onlyIfSure || mended.length === 1 || other.matches().some(each => !each.lacking)) {
      const written = ({text, isExcluded, inTitle, isQuoted}) => `${isExcluded ? "-" : ""}${inTitle ? "title:" : ""}${isQuoted ? `"${text}"` : text}`;
      return [other, mended.map(written).join(" ")];
    }
  }
  return [await scored(await index.takenApart(words, /[_-]+/), typed), null];
}

class Scoring {
  #counts = new Map();
  // For each page with a name that the query is or begins: its level, and the best weight of each kind at each place
  named = new Map();

  constructor(index, words, typed, isInScope) {
    Object.assign(this, {index, words, isInScope, text: typed.filter(word => !word.isExcluded).map(word => word.text).join(" ")});
    this.wanted = words.filter(word => !word.isExcluded);
    this.strict = this.wanted.filter(word => word.isStrict);
    const loose = this.wanted.filter(word => !word.isStrict), telling = loose.filter(word => !word.isStopWord);
    this.required = telling.filter(word => !word.isOnEveryPage);
    if (!this.required.length && !this.strict.length) this.required = [telling.filter(word => word.pages), telling, loose].find(each => each.length) ?? [];
    this.optional = telling.filter(word => !this.required.includes(word));
    this.scored = this.wanted.filter(word => !word.isStopWord || this.required.includes(word));
    this.isSentence = this.required.length >= index.scoring.MIN_SENTENCE_WORDS && telling.length < loose.length;
    this.rarity = sum(this.scored.filter(word => word.pages).map(word => word.rarity)) || 1;
  }

  async withNames() {
    const {index, text} = this, last = this.words.at(-1);
    if (!this.wanted.length) return this;
    const {AS_WRITTEN, SPELLED, STEMMED, LINK_TEXT, TITLE, LITERAL} = index.names, {NAME_WEIGHTS, NAME_BEGINNING_WEIGHTS} = index.scoring;
    const wordsOf = text => text.split(/\s+/).flatMap(chunk => {
      const signs = index.symbols(chunk), words = index.spellings(chunk);
      return /[a-z0-9]/.test(signs.join("")) || !words.length ? signs : words;
    });
    const keys = {[AS_WRITTEN]: text.replace(new RegExp(index.scoring.CALL), ""), [SPELLED]: wordsOf(text).join(" ")};
    if (last.beginning?.endsWith("_") && last.isHalfTyped) keys[SPELLED] += " ";
    keys[LITERAL] = text.replace(/\(\)$/, "");
    keys[TITLE] = text.includes(" -") ? wordsOf(text.split(" -")[0]).join(" ") : keys[SPELLED];
    if (last.forms.length || !last.isHalfTyped) {
      keys[STEMMED] = keys[LINK_TEXT] = (await all(wordsOf(text), async each => (await index.stems(each))[0] ?? each)).join(" ");
    }
    const isCode = new RegExp(index.scoring.SIGNED).test(text) && await index.get("names", LITERAL + text);
    const completes = !isCode && last.beginning && text.length >= index.scoring.MIN_NAME_BEGINNING;
    await all(Object.entries(keys).filter(([mark]) => !isCode || [LITERAL, AS_WRITTEN].includes(mark)), async ([mark, key]) => {
      const term = mark + key, rows = [[await index.get("names", term) ?? [], NAME_WEIGHTS[mark]]];
      const longer = completes && NAME_BEGINNING_WEIGHTS[mark] ? await index.scan("names", term) : [];
      for (const [name, pages] of longer.filter(([name]) => name !== term).sort((a, b) => a[0].length - b[0].length).slice(0, index.scoring.MAX_NAME_COMPLETIONS)) {
        rows.push([pages, NAME_BEGINNING_WEIGHTS[mark] * (term.length / name.length) ** 2]);
      }
      for (const [pages, weight] of rows) for (const [page, level, ...places] of pages) {
        if (!this.named.has(page)) this.named.set(page, {level, places: new Map()});
        const known = this.named.get(page).places;
        for (const place of ["page", ...places]) known.set(place, {...known.get(place), [mark]: Math.max(known.get(place)?.[mark] ?? 0, weight)});
      }
    });
    return this;
  }

  #nameScore(page, place) {
    return this.rarity * sum(Object.values(this.named.get(page)?.places.get(place) ?? {}).sort());
  }

  #bm25(form, field, entry) {
    if (!this.#counts.has(form)) {
      const pages = [...form.values()], passages = pages.flatMap(page => [...page.passages.values()]);
      const having = (entries, name) => entries.filter(each => each[name]).length;
      this.#counts.set(form, {body: having(pages, "body"), text: having(passages, "text"), heading: having(passages, "heading")});
    }
    const {entries, sizes} = this.index.about, having = this.#counts.get(form)[field], count = entry[field];
    const rarity = Math.log(1 + (entries - having + 0.5) / (having + 0.5));
    return rarity * count * (K1 + 1) / (count + K1 * (1 - B + B * entry.sizes[field] * entries / sizes[field]));
  }

  // What a word scores in the page or passage that `pick` takes from a list of pages. 0 if it is not there.
  #score(word, weights, pick, fields = Object.keys(weights)) {
    const {RELATIVE_SHARE, ONLY_RELATIVE_SHARE} = this.index.scoring;
    const share = word.forms.length && !word.isHalfTyped ? RELATIVE_SHARE : ONLY_RELATIVE_SHARE, relatives = word.relatives.map(pick);
    return sum(fields.map(field => {
      const [presence, frequency, relative] = weights[field], forms = word.forms.filter(form => pick(form)?.[field]);
      const own = frequency ? frequency * sum(forms.map(form => this.#bm25(form, field, pick(form)))) / (word.forms.length || 1) : 0;
      return own + (forms.length ? presence * word.rarity : 0) + (relatives.some(each => each?.[field]) ? share * relative * word.rarity : 0);
    }));
  }

  inPage(word, page) {
    const {PAGE_WEIGHTS, OWN_TEXT} = this.index.scoring;
    return this.#score(word, PAGE_WEIGHTS, pages => pages.get(page), word.inTitle ? ["title"] : word.isStrict ? OWN_TEXT : undefined);
  }

  #inPassage(word, page, place, fields) {
    return this.#score(word, this.index.scoring.PASSAGE_WEIGHTS, pages => pages.get(page)?.passages.get(place), fields);
  }

  // The score and the place of each passage of a page that scores, the best first
  passages(page) {
    const lists = this.scored.flatMap(word => [...word.forms, ...word.relatives]);
    const places = new Set([...lists.map(pages => pages.get(page)?.passages), this.named.get(page)?.places].flatMap(each => [...each?.keys() ?? []]));
    places.delete("page");
    const scored = [...places].map(place => [this.#nameScore(page, place) + sum(this.scored.map(word => this.#inPassage(word, page, place))), place]);
    return scored.sort((a, b) => b[0] - a[0] || a[1] - b[1]);
  }

  matches() {
    const levels = new Map([...this.named].map(([page, {level}]) => [page, level])), found = [];
    for (const word of this.scored) for (const pages of [...word.forms, ...word.relatives]) for (const [page, {level}] of pages) levels.set(page, level);
    for (const [page, level] of levels) {
      if (!this.isInScope(page) || this.words.some(word => word.isStrict && word.isExcluded === this.inPage(word, page) > 0)) continue;
      const scores = [...this.required, ...this.optional, ...this.strict].map(word => this.inPage(word, page));
      const lacking = this.named.has(page) ? 0 : this.required.filter((_, place) => !scores[place]).length;
      const score = (sum(scores) + this.#nameScore(page, "page")) * Math.log2(2 + this.index.indexed.WEIGHT_PER_LEVEL * level);
      found.push({page, lacking, score: this.index.ranking.PAGE_SHARE * score});
    }
    return found;
  }

  rank() {
    const {FEW, FEW_FOR_A_SENTENCE, RESCORED, LACKING_SHARE, PASSAGE_SHARES} = this.index.ranking;
    const inOrder = (a, b) => a.lacking - b.lacking || b.score - a.score || a.page - b.page;
    const mayLackAll = this.strict.length || this.optional.length && !this.required.some(word => word.pages);
    const matches = this.matches().filter(each => mayLackAll || each.lacking < this.required.length).sort(inOrder);
    // Pages that lack one more word follow, until there are enough.
    const most = matches[(this.isSentence ? FEW_FOR_A_SENTENCE : FEW) - 1]?.lacking ?? Infinity;
    const rest = matches.filter(each => each.lacking <= most), best = rest.splice(0, RESCORED);
    for (const each of best) {
      const passages = this.passages(each.page);
      each.score += sum(PASSAGE_SHARES.map((share, place) => share * (passages[place]?.[0] ?? 0)));
      if (!this.isSentence) continue;
      each.score *= LACKING_SHARE ** each.lacking;
      each.isApart = !passages.some(([, place]) => this.required.every(word => this.#inPassage(word, each.page, place, ["text"])));
    }
    const ranked = [...best.sort(this.isSentence ? (a, b) => a.isApart - b.isApart || b.score - a.score : inOrder), ...rest];
    ranked.forEach((each, place) => each.score = Math.min(each.score, ranked[place - 1]?.score ?? Infinity));
    return ranked;
  }
}

const plain = pieces => pieces.map(([text]) => text).join("");
const hasMatch = pieces => pieces.some(([, isMatch]) => isMatch);

async function readHit(index, scoring, {page, score, lacking}) {
  const {GOOD_SHARE, MAX_OTHER_SECTIONS, MAX_HEADING, MAX_SIGNATURE} = index.results, [inFile] = index.about.layout;
  const passages = scoring.passages(page), good = passages.filter(([each]) => each >= GOOD_SHARE * passages[0][0]).map(each => each[1]);
  const [best, ...others] = await all(good.length ? good.slice(0, 1 + MAX_OTHER_SECTIONS) : [0], async place => {
    const [address, title, description, rows] = await index.file(`page-${page}-${Math.floor(place / inFile)}.json`);
    const [written, anchor, text] = rows[place % inFile], following = rows.slice(place % inFile).find(row => row[2])?.[2] ?? "";
    let heading = written || (anchor.startsWith("page=") ? anchor.replace("page=", "Page ") : "");
    if (heading.length > MAX_SIGNATURE) heading = heading.replace(/(?<=\w)\(.*\)/, "(…)");
    if (heading.length > MAX_HEADING) heading = `${heading.slice(0, MAX_HEADING)}…`;
    const url = address.startsWith("./") ? new URL(address, siteRoot(index)).href : address, [id, directive] = anchor.split(":~:");
    const link = anchor ? `${url}#${encodeURI(id).replaceAll("#", "%23").replaceAll("'", "%27")}${directive ? `:~:${directive}` : ""}` : url;
    return {url, link, title, description, heading, anchor, text, following, place};
  });
  const marker = new Marker(index, scoring.scored);
  const isAllInHeading = new Set(marker.find(best.heading).map(each => each.word)).size === scoring.scored.length;
  let snippet = marker.snippet(best.following || (others.find(each => each.text)?.text ?? ""), isAllInHeading);
  if (best.description && !hasMatch(snippet) && !(isAllInHeading && best.place && snippet.length)) {
    const described = marker.snippet(best.description);
    if (hasMatch(described) || !best.place || !snippet.length) snippet = described;
  }
  const shown = new Set([best.anchor, best.heading, ""]);
  const sections = others.filter(({anchor, heading, text}) =>
    !shown.has(anchor) && !shown.has(heading) && marker.find(`${heading} ${text}`).length && shown.add(anchor).add(heading));
  const {url, link, title, heading} = best, parts = title.split(/( [-|–—·•»:/]+ |: )/), site = index.about.siteName;
  const short = (parts.length < 3 ? parts : parts.at(-1) === site ? parts.slice(0, -2) : parts[0] === site ? parts.slice(2) : parts).join("") || url;
  const headline = short.startsWith(heading) ? marker.mark(short) : [...marker.mark(short), [" › ", false], ...marker.mark(heading)];
  const missing = lacking ? scoring.required.filter(word => !scoring.inPage(word, page)).map(({text}) => text.replace(/[?!,;.]+$/, "") || text) : [];
  return {
    url, title, snippet: plain(snippet), score: Math.round(score * 1000) / 1000, link, section: heading, missing: [...new Set(missing)],
    sections: sections.map(each => ({link: each.link, section: each.heading})), marks: {headline, snippet},
  };
}

// Finds the query's words in a text by their stems and the known endings, so that it needs no further download.
class Marker {
  constructor(index, words) {
    this.index = index;
    this.spellings = new Map();
    words.forEach((word, number) => {
      const stems = [...word.terms, ...word.phrases?.flat(2) ?? []];
      const forms = stems.flatMap(stem => index.about.endings.filter(([, instead]) => stem.endsWith(instead))
        .map(([ending, instead]) => stem.slice(0, stem.length - instead.length) + ending));
      for (const each of [...stems, ...forms, index.spellings(word.text).join("")]) if (each) this.spellings.set(each, number);
    });
  }

  find(text) {
    const {index} = this, found = [];
    for (const chunk of text.matchAll(/\S+/g)) {
      const tried = [...chunk[0].toLowerCase().matchAll(index.symbol), ...[index.compound, index.word, index.part].flatMap(each => [...chunk[0].matchAll(each)])];
      for (const {0: piece, index: at} of tried.sort((a, b) => a.index - b.index)) {
        const isPlain = /^\w+$/.test(piece) && !piece.includes("_"), start = chunk.index + at;
        const word = this.spellings.get(piece.toLowerCase()) ?? (isPlain || /^\W/.test(piece) && index.symbols(piece).length ? undefined : this.spellings.get(index.spellings(piece).join("")));
        if (word !== undefined && start >= (found.at(-1)?.end ?? 0)) found.push({start, end: start + piece.length, word});
      }
    }
    return found;
  }

  mark(text) {
    const pieces = [];
    let position = 0;
    for (const {start, end} of this.find(text)) {
      if (start === position && pieces.length) pieces.at(-1)[0] += text.slice(start, end);
      else pieces.push([text.slice(position, start), false], [text.slice(start, end), true]);
      position = end;
    }
    return [...pieces, [text.slice(position), false]].filter(([piece]) => piece);
  }

  // The earliest stretch with the most different matches
  snippet(text, fromStart) {
    const {LENGTH, LEAD, MAX_MATCHES} = this.index.snippets, matches = fromStart ? [] : this.find(text).slice(0, MAX_MATCHES);
    const variety = from => new Set(matches.filter(({start, end}) => from <= start && end <= from + LENGTH - LEAD).map(each => each.word)).size;
    const best = matches.map(each => each.start).sort((a, b) => variety(b) - variety(a))[0] ?? 0;
    const start = best <= LEAD ? 0 : Math.min(text.indexOf(" ", best - LEAD) + 1 || best, best);
    const end = start + LENGTH < text.length ? Math.max(text.lastIndexOf(" ", start + LENGTH - 1), start + LENGTH - LEAD) : text.length;
    return this.mark(`${start ? "… " : ""}${text.slice(start, end).toWellFormed()}${end < text.length ? " …" : ""}`);
  }
}
