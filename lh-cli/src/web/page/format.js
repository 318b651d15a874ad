// Numbers, times and output as a person reads them.

import { language } from "#page/language.js";

export function count(number) {
  return new Intl.NumberFormat(language, { notation: "compact" }).format(number);
}

export function dollars(usd) {
  return `$${usd.toFixed(usd < 1 ? 3 : 2)}`;
}

export function date(time) {
  return new Date(time).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
}

export function clock(seconds) {
  const two = (number) => String(Math.floor(number) % 60).padStart(2, "0");
  return `${Math.floor(seconds / 3600)}:${two(seconds / 60)}:${two(seconds)}`;
}

export function firstLine(text, most) {
  const line = text.trim().split("\n", 1)[0];
  return line.length > most ? `${line.slice(0, most).replace(/[\ud800-\udbff]$/, "")}…` : line;
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it is to find
const TERMINAL_CODE = /\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|\([A-Z])/g;

export function withoutColour(text) {
  return text.replace(TERMINAL_CODE, "");
}

// One word of a command that the reader may paste into a shell.
export function shellWord(text) {
  return /^[\w./@+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
