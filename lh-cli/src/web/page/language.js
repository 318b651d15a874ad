// The reader's language, for the page's own words and for the engine's.

import { preference } from "#page/storage.js";
import { translator } from "#page/translate.js";
import { WORDS } from "#page/words.js";

export let language = preference("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");

export function switchLanguage() {
  language = language === "zh" ? "en" : "zh";
  preference("language", language);
}

// One of the page's own texts, with `values` in place of {1}, {2} and so on.
export function word(key, ...values) {
  if (!Object.hasOwn(WORDS, key)) return key;
  const text = WORDS[key][language === "zh" ? 1 : 0];
  return text.replace(/\{(\d)\}/g, (_, number) => values[number - 1]);
}

let translate;

// A text that the engine wrote. What it quotes from people and agents stays as it is.
export function engineText(text) {
  if (language !== "zh") return text;
  translate ??= translator(JSON.parse(document.getElementById("phrasebook").textContent));
  return translate(text);
}
