// A query's text as the terms of a static index. It follows harvest/index/terms.py and words.py, whose patterns it is given.
export const sum = numbers => numbers.reduce((total, each) => total + each, 0);
export const all = (items, action) => Promise.all(items.map(action));
export const stripped = (text, signs) => text.replace(new RegExp(`^[${signs}]+|[${signs}]+$`, "g"), "");

const MAX_FILES_SCANNED = 4;
// A completion costs a download here, so fewer are taken than by the server.
const MAX_COMPLETED_PASSAGES = 3000;

export class Vocabulary {
  #files = new Map();

  constructor(about, load) {
    Object.assign(this, {about, load}, about.shared);
    const {WORD, COMPOUND, PART, OPTIONAL, ACCENT, SYMBOL} = about.shared.terms;
    [this.word, this.compound, this.part, this.optional, this.accent] =
      [WORD, COMPOUND, PART, OPTIONAL, ACCENT].map(pattern => new RegExp(pattern, "gv"));
    this.symbol = new RegExp(SYMBOL, "g");
    [this.stopWords, this.boilerplate] = [new Set(about.stopWords), new Set(about.boilerplate)];
  }

  spellings(text) {
    const plain = text.replaceAll("™", " ").normalize("NFKC").replace(this.optional, "");
    const folded = plain.toLowerCase().normalize("NFD").replace(this.accent, "").normalize("NFC");
    const words = (folded.match(this.word) ?? []).filter(each => new TextEncoder().encode(each).length < 2 * this.about.maxWordLength);
    return words.map(each => each.replace(/[^\0-\x7f]/gu, letter => this.about.letters[letter] ?? letter));
  }

  symbols(chunk) {
    return (chunk.toLowerCase().match(this.symbol) ?? []).filter(each => each.length <= this.about.maxWordLength);
  }

  file(name) {
    if (!this.#files.has(name)) this.#files.set(name, this.load(name));
    return this.#files.get(name);
  }

  #placeOf(table, key) {
    return this.about.tables[table].findLastIndex(start => start <= key);
  }

  async get(table, key) {
    return (await this.file(`${table}-${this.#placeOf(table, key)}.json`)).find(row => row[0] === key)?.[1];
  }

  // The rows whose keys begin so. Of very many, those around `near`.
  async scan(table, beginning, near = beginning) {
    const first = Math.max(this.#placeOf(table, beginning), this.#placeOf(table, near) - MAX_FILES_SCANNED / 2);
    const length = Math.min(this.#placeOf(table, `${beginning}\uffff`) - first + 1, MAX_FILES_SCANNED);
    const files = await all(Array.from({length}), (_, step) => this.file(`${table}-${first + step}.json`));
    return files.flat().filter(([key]) => key.startsWith(beginning));
  }

  // The table has the stems of the site's own words. Another form is tried with each ending that the stemmer removes.
  async stems(spelling) {
    const row = await this.get("words", spelling) ?? await this.get("words", spelling = spelling.replaceAll("_", ""));
    if (row) return row.slice(1);
    const endings = this.about.endings.filter(([ending]) => spelling.endsWith(ending) && spelling.length > ending.length + 2);
    const tried = [spelling, ...endings.map(([ending, instead]) => spelling.slice(0, -ending.length) + instead)];
    const found = await all(tried, stem => this.get("terms", stem));
    return tried.filter((_, place) => found[place]).sort((a, b) => b.length - a.length).slice(0, 1);
  }

  // For each page that has the term: its level, and a value for each field of it and of its passages.
  async postings(term) {
    const numbers = await this.get("terms", term) ?? [], pages = new Map();
    const [, , , steps, pageFields, passageFields] = this.about.layout;
    const fields = (names, bits) => Object.fromEntries(names.map((name, bit) => [name, bits >> bit & 1]));
    for (let at = 0, page = 0; at < numbers.length;) {
      const [step, bits, count, size, inside] = numbers.slice(at, at += 5), passages = new Map();
      for (const end = at + 4 * inside; at < end;) {
        const [place, bits, text, size] = numbers.slice(at, at += 4);
        const sizes = {text: 2 ** (size / steps), heading: bits >> passageFields.length};
        passages.set(place, {...fields(passageFields, bits), text, sizes});
      }
      const own = {...fields(pageFields, bits), body: count, sizes: {body: 2 ** (size / steps)}};
      pages.set(page += step, {...own, level: bits >> pageFields.length, passages});
    }
    return pages;
  }

  // The same for words in a row, each of which is any of several stems.
  async phrase(slots) {
    const [, pageBits, rowBits] = this.about.layout, pages = new Map();
    if (slots.some(stems => !stems.length)) return pages;
    const [first, ...rest] = await all(slots, async stems => new Set((await all(stems, async stem => {
      let position = 0;
      return (await this.get("positions", stem) ?? []).map(step => position += step);
    })).flat()));
    const starts = [...first].filter(position => rest.every((each, step) => each.has(position + step + 1)));
    // The sizes and the level of a page are stored with its terms.
    const stored = starts.length ? await all(slots.at(-1), stem => this.postings(stem)) : [];
    for (const position of starts) {
      const page = Math.floor(position / 2 ** pageBits), row = Math.floor(position % 2 ** pageBits / 2 ** rowBits);
      const known = stored.find(each => each.has(page)).get(page), inside = known.passages.get(row - 3);
      if (!pages.has(page)) pages.set(page, {level: known.level, sizes: known.sizes, body: 0, passages: new Map()});
      const own = pages.get(page);
      if (row < 3) own[row ? "meta" : "title"] = 1;
      else own.body++;
      if (inside) own.passages.set(row - 3, {...inside, text: (own.passages.get(row - 3)?.text ?? 0) + 1});
      if (inside?.heading) own.headings = 1;
    }
    return pages;
  }

  async parse(query) {
    const text = query.toWellFormed().normalize("NFC").replaceAll("\xad", "").replace(/[“”„]/g, '"');
    // In a browser, \w is only ASCII.
    const pattern = new RegExp(this.queries.CLAUSE.replaceAll("\\w", "\\p{L}\\p{N}_"), "giu");
    const clauses = await all([...text.matchAll(pattern)], async ([, dash, operator = "", phrase, word]) => {
      const name = operator.split(":")[0].toLowerCase(), inTitle = name === "title", text = (word ?? phrase).trim();
      if (dash && word && !name) {
        const [sign] = this.symbols(dash + word);
        if (/^\d+$/.test(word) || sign?.[0] === "-" && await this.get("words", sign)) return {text: dash + word};
      }
      return {text, isExcluded: !!dash, inTitle, isQuoted: !word, isStrict: !!dash || inTitle || !word, scope: inTitle ? "" : name};
    });
    return clauses.filter(({text, scope}) => scope && text || this.spellings(text).length || this.symbols(text).length);
  }

  lookUp(clauses, completes) {
    return all(clauses, async (clause, place) => {
      const isLast = place === clauses.length - 1, word = await this.#word(clause, completes && isLast);
      const mayBeShort = clause.text.length >= this.spelling.MIN_LENGTH && !word.isStopWord && !word.isOnEveryPage;
      return !isLast && !word.pages && mayBeShort ? this.#word(clause, true) : word;
    });
  }

  async takenApart(words, at) {
    const result = (await all(words, word => {
      const pieces = word.pages || word.isStopWord || word.isStrict ? [] : word.text.split(at).filter(each => this.spellings(each).length);
      return pieces.length > 1 ? this.lookUp(pieces.map(text => ({text})), !!word.beginning) : word;
    })).flat();
    return result.length <= this.words.MAX_WORDS ? result : words;
  }

  async #word(clause, completes) {
    const {text: typed, isExcluded, inTitle, isQuoted, isStrict} = clause, fresh = {text: typed, isExcluded, inTitle, isQuoted, isStrict};
    let text = stripped(typed, this.words.PUNCTUATION.replace("]", "\\]")) || typed;
    completes &&= !isStrict;
    const signs = this.symbols(text), hasWords = this.spellings(text).length > 0;
    if (signs.length && (!hasWords || signs[0] === text.toLowerCase())) {
      const isStopWord = signs[0].length === 1 && !isStrict;
      const word = await this.#found({...fresh, isStopWord, beginning: completes ? signs[0] : ""}, [[[signs[0]]]]);
      if (word.pages || !hasWords || /^[a-z]/i.test(text)) return word;
    }
    if (!isStrict) text = text.replace(/(?<=[\p{L}\p{N}])['’]s$/u, "");
    const spellings = this.spellings(text), spelled = spellings.join("_"), stems = await all(spellings, each => this.stems(each));
    if (isStrict) return this.#found(fresh, [stems]);
    const word = {...fresh, isStopWord: this.stopWords.has(this.spellings(typed).join(" ")), beginning: completes ? text.toLowerCase() : ""};
    word.isOnEveryPage = stems.length === 1 && stems[0].some(stem => this.boilerplate.has(stem));
    // It would cost the longest lists of all, and is required only where it stands alone.
    if (word.isStopWord && !completes && !clause.isNeeded) return {...word, forms: [], relatives: [], terms: [], pages: 1, isUnread: true};
    const isIdentifier = new RegExp(this.words.IDENTIFIER_SIGN).test(text);
    let forms = [stems], parts = [];
    if (stems.length === 1 || text.replace(/^_+|_+$/g, "").match(this.compound)?.[0] === text.replace(/^_+|_+$/g, "")) {
      const joined = await this.stems(spelled);
      forms = stems.length === 1 || isIdentifier && joined.length ? [[joined]] : [stems, [joined]];
      parts = joined.map(term => this.terms.PART_MARK + term);
      word.beginning = completes ? spelled + (text.endsWith("_") ? "_" : "") : "";
    }
    const found = await this.#found(word, forms, parts, isIdentifier), pieces = text.match(this.part) ?? [];
    if (found.pages || stems.length > 1 || pieces.length < 2) return found;
    return this.#found(word, [await all(this.spellings(pieces.join(" ")), each => this.stems(each))]);
  }

  // A form is a row of words, each of which is any of several terms.
  async #found(word, forms, parts = [], isIdentifier = false) {
    const rows = word.beginning ? await this.scan("words", word.beginning) : [], own = forms.filter(form => form.length === 1).flat(2);
    const longer = rows.filter(([key, [count]]) => count && key !== word.beginning && !this.stopWords.has(key));
    const isHalfTyped = longer.length > 0 && rows[0][0] !== word.beginning, completions = new Set();
    if (isHalfTyped && isIdentifier) forms = own.length = 0;
    let room = MAX_COMPLETED_PASSAGES;
    for (const [, [count, ...terms]] of longer.sort((a, b) => b[1][0] - a[1][0]).slice(0, this.words.MAX_COMPLETIONS)) {
      for (const term of terms) if (room > 0 && !own.includes(term) && !completions.has(term)) [room] = [room - count, completions.add(term)];
    }
    const single = forms ? [...new Set(own)] : [], phrases = forms ? forms.filter(form => form.length > 1) : [];
    const [found, relatives] = await all([
      [...single.map(term => this.postings(term)), ...phrases.map(form => this.phrase(form))],
      [...parts, ...completions].map(term => this.postings(term)),
    ], async lists => (await Promise.all(lists)).filter(pages => pages.size));
    const pages = Math.max(0, ...found.map(each => each.size)) || relatives[0]?.size || 0;
    const rarity = Math.log(1 + (this.about.pages + 1) / (pages + 0.5));
    return {...word, forms: found, relatives, isHalfTyped, pages, rarity, phrases, terms: [...single, ...completions]};
  }

  async corrected(words, onlyIfSure) {
    const typos = words.filter(word => !(word.pages || word.isExcluded || word.isOnEveryPage)).slice(0, this.words.MAX_TYPOS);
    return all(words, async word => {
      if (!typos.includes(word) || word.isStopWord || new RegExp(this.words.CODE).test(word.text)) return word;
      const spellings = this.spellings(word.text), isCompound = word.text.match(this.compound)?.[0] === word.text;
      const typed = isCompound ? [spellings.join("_")] : spellings, meant = await all(typed, each => this.#meant(each, onlyIfSure));
      if (`${meant}` === `${typed}`) return word;
      const isQuoted = word.isQuoted || meant.length > 1;
      return this.#word({...word, text: meant.join(" "), isQuoted, isStrict: word.isStrict || isQuoted}, false);
    });
  }

  // Only the files near the typo are read, so a wrong first letter is not mended.
  async #meant(typed, onlyIfSure) {
    const {MIN_LENGTH, MIN_LENGTH_FOR_TWO_EDITS, OMISSION, TRANSPOSITION, OTHER_LETTER, IN_FIRST_LETTER} = this.spelling;
    if (typed.length < (onlyIfSure ? this.words.MIN_LENGTH_OF_SURE_TYPO : MIN_LENGTH) || (await this.stems(typed)).length) return typed;
    const scans = [[typed[0], typed], [typed[0] + typed[2] + typed[1]], [typed[1] + typed[0] + typed[2]], [typed.slice(1, 4)]];
    const rows = (await all(scans, each => this.scan("words", ...each))).flat();
    const chance = (a, b, edits) => {
      while (a && a[0] === b[0]) [a, b] = [a.slice(1), b.slice(1)];
      if (a === b || !edits || Math.abs(a.length - b.length) > edits) return +(a === b);
      const after = (i, j) => chance(a.slice(i), b.slice(j), edits - 1), other = onlyIfSure ? 0 : OTHER_LETTER;
      const swapped = a[0] === b[1] && a[1] === b[0] ? TRANSPOSITION * after(2, 2) : 0;
      return Math.max(OMISSION * after(0, 1), swapped, other * after(1, 1), other * after(1, 0));
    };
    const ways = [
      word => chance(typed, word, 1),
      word => typed.length >= MIN_LENGTH_FOR_TWO_EDITS ? chance(typed, word, 2) : 0,
      word => +(chance(typed, word.slice(0, typed.length), 1) === TRANSPOSITION && word[0] === typed[0]),
    ];
    for (const way of ways.slice(0, onlyIfSure ? 1 : 3)) {
      const likely = rows.map(([word, [count]]) => [word, count * way(word) * (word[0] === typed[0] ? 1 : IN_FIRST_LETTER)]);
      const [best] = likely.filter(each => each[1]).sort((a, b) => b[1] - a[1]);
      if (best) return best[0];
    }
    return typed;
  }
}
