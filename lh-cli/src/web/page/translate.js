// Translates the engine's English with a phrasebook: an object of English templates, each with its
// translation, in which `{1}`, `{2}` and so on stand for the holes.
//
//   {}       Someone else's text. It is never changed.
//   {_}      The same, but one word: an id, a URL or a variable's name.
//   {#}      The same, but a number or a time, such as `1h 30m`.
//   {*}      More of the engine's text.
//   {name}   Someone else's text, in which only the phrases of the set `name` are translated.
//   {=name}  Exactly one phrase of that set, or else the template does not match.
//
// A key `name|template` puts the phrase in that set, and `one two|template` in both. Any other is
// in the main set, `*`. Sets keep a word such as "pass" from being translated wherever it occurs.
// A set's phrase that begins with a space, a line break or a full stop is a clause: something that
// the engine adds after other text, any number of times.

const HOLE = /\{([_#]|=?\*|=?[a-z]+|)\}/;
const SETS = /^([a-z* ]+)\|/;
const CLAUSE = /^[ \n.]/;
const WORD = /^\S+$/;
const NUMBER = /^-?\d([\w.+-]*\w)?( \d\w*)*$/;
// Code is matched only to step over it.
const JOINT = /`[^`]*`|: |\n|(?<=\.) /g;
const CHINESE_JOINTS = { ": ": "：", " ": "", "\n": "\n" };

// These bound the work on a long text. What lies past them stays in English.
const MAX_DEPTH = 16;
const MAX_JOINTS = 16;

/** Returns a function that translates what `book` knows of a text, and leaves the rest alone. */
export function translator(book) {
  const sets = compile(book);

  function readPhrase(set, text, depth) {
    if (depth > MAX_DEPTH) return undefined;
    for (const template of sets.get(set).templates) {
      const values = match(template, text);
      const translated = values && fill(template, values, depth + 1);
      if (translated !== undefined) return translated;
    }
    return undefined;
  }

  function fill({ holes, translation }, values, depth) {
    // The holes that can fail come first, so that no work on the others is wasted.
    for (const [index, hole] of holes.entries()) {
      if (!hole.startsWith("=")) continue;
      values[index] = readPhrase(hole.slice(1), values[index], depth);
      if (values[index] === undefined) return undefined;
    }
    for (const [index, hole] of holes.entries()) {
      if (hole === "*") values[index] = readChain(values[index], depth);
      else if (sets.has(hole)) values[index] = readClauses(hole, values[index], depth);
    }
    return translation.replace(/\{(\d+)\}/g, (_, number) => values[number - 1]);
  }

  function readClauses(set, text, depth) {
    const pieces = cutBefore(sets.get(set).openings, text);
    return pieces.map((piece) => readPhrase(set, piece, depth) ?? piece).join("");
  }

  // The engine joins a context to its cause, sentences and lines. A phrase may span several parts.
  function readChain(text, depth) {
    const parts = partsOf(text);
    let translated = "";
    let first = 0;
    while (first < parts.length) {
      let last = parts.length;
      let known;
      while (known === undefined && last > first) {
        last -= 1;
        known = readSentence(text.slice(parts[first].start, parts[last].end), depth);
      }
      const { start, end, joint } = parts[last];
      if (known === undefined) translated += text.slice(start, end) + joint;
      else translated += known + (CHINESE_JOINTS[joint] ?? joint);
      first = last + 1;
    }
    return translated;
  }

  // An error has no full stop of its own, and gets one when advice follows it.
  function readSentence(text, depth) {
    const whole = readPhrase("*", text, depth);
    if (whole !== undefined || !text.endsWith(".")) return whole;
    return readPhrase("*", text.slice(0, -1), depth)?.concat("。");
  }

  return (text) => readChain(text, 0);
}

function compile(book) {
  const sets = new Map([["*", { templates: [], openings: new Set() }]]);
  for (const [key, translation] of Object.entries(book)) {
    const pieces = key.replace(SETS, "").split(HOLE);
    const fixed = pieces.filter((_, index) => index % 2 === 0);
    const holes = pieces.filter((_, index) => index % 2 === 1);
    for (const name of (key.match(SETS)?.[1] ?? "*").split(" ")) {
      if (!sets.has(name)) sets.set(name, { templates: [], openings: new Set() });
      sets.get(name).templates.push({ fixed, holes, translation });
      if (CLAUSE.test(fixed[0])) sets.get(name).openings.add(fixed[0]);
    }
  }
  for (const { templates } of sets.values()) templates.sort(mostSpecificFirst);
  return sets;
}

// The opening counts most, so that `The user said: {}` wins whatever the user said. Among equals,
// the book's order decides.
function mostSpecificFirst(a, b) {
  const byOpening = b.fixed[0].length - a.fixed[0].length;
  return byOpening || b.fixed.join("").length - a.fixed.join("").length;
}

// What is in each hole, if the template matches the whole text.
function match({ fixed, holes }, text) {
  if (!text.startsWith(fixed[0])) return undefined;
  if (holes.length === 0) return text === fixed[0] ? [] : undefined;
  if (!text.endsWith(fixed.at(-1))) return undefined;
  const values = [];
  let start = fixed[0].length;
  for (const [index, hole] of holes.entries()) {
    const next = fixed[index + 1];
    const end = index === holes.length - 1 ? text.length - next.length : text.indexOf(next, start);
    if (end < start) return undefined;
    const value = text.slice(start, end);
    if (hole === "_" && !WORD.test(value)) return undefined;
    if (hole === "#" && !NUMBER.test(value)) return undefined;
    values.push(value);
    start = end + next.length;
  }
  return values;
}

function cutBefore(openings, text) {
  const cuts = new Set([0]);
  for (const opening of openings) {
    for (let at = text.indexOf(opening); at >= 0; at = text.indexOf(opening, at + opening.length)) {
      cuts.add(at);
    }
  }
  const starts = [...cuts].sort((a, b) => a - b);
  return starts.map((start, index) => text.slice(start, starts[index + 1]));
}

function partsOf(text) {
  const parts = [];
  let start = 0;
  for (const { 0: joint, index } of text.matchAll(JOINT)) {
    if (joint.startsWith("`")) continue;
    parts.push({ start, end: index, joint });
    start = index + joint.length;
    if (parts.length === MAX_JOINTS) break;
  }
  return [...parts, { start, end: text.length, joint: "" }];
}
