// A diff, file by file. A large file is folded, and fetched only when it is opened.

import { address, get, saved } from "#page/api.js";
import { badge, button, folded, h, problemLine, put, row, showInParts } from "#page/dom.js";
import { engineText, word } from "#page/language.js";

const FIRST_FILES = 100;
const FIRST_LINES = 1000;
const MAX_OPEN_FILES = 10;
const MAX_OPEN_LINES = 80;
// A minified file can be one line of megabytes.
const MAX_LINE_LETTERS = 5000;

// The diff of `round` or, with none, of the whole run. With `askAbout`, each file can be asked about.
export async function diffView({ run, round, askAbout }) {
  const route = (path) => {
    const query = new URLSearchParams();
    if (round !== undefined) query.set("round", round);
    if (path !== undefined) query.set("path", path);
    return `runs/${run}/diff${query.size > 0 ? `?${query}` : ""}`;
  };
  const { files } = await get(route());

  function tools({ path, download }) {
    if (saved || round !== undefined) return null;
    const href = address(`runs/${run}/files/${path.split("/").map(encodeURIComponent).join("/")}`);
    const ask = () => askAbout(word("aboutFile", path));
    return row(
      button(word("askForChange"), ask, { style: "quiet" }),
      download &&
        h("a", { class: "button quiet", href, download: path.split("/").at(-1) }, word("download")),
    );
  }

  function latePatch(path) {
    if (saved) return h("p", { class: "soft" }, word("notInReport", run));
    const place = h("div", {}, h("p", { class: "soft" }, word("loading")));
    get(route(path)).then(
      ({ patch }) => put(place, patchView(linesOf(patch))),
      (error) => put(place, problemLine(error)),
    );
    return place;
  }

  function fileView(file, index) {
    const lines = file.patch === null ? null : linesOf(file.patch);
    const open = lines !== null && lines.length <= MAX_OPEN_LINES && index < MAX_OPEN_FILES;
    const summary = [
      h("code", { class: "text" }, file.path),
      lines && counts(lines),
      badge("change", word(file.kind)),
    ];
    return folded({ class: "file", open }, summary, () => [
      lines ? patchView(lines) : latePatch(file.path),
      tools(file),
    ]);
  }

  const list = h("div", { class: "rows" });
  const more = showInParts(list, files, FIRST_FILES, fileView);
  return { count: files.length, element: h("div", {}, list, more) };
}

function linesOf(patch) {
  return patch === "" ? [] : patch.replace(/\n$/, "").split("\n");
}

function counts(lines) {
  const number = (sign) => lines.filter((line) => line.startsWith(sign)).length;
  return h("small", { class: "counts" }, `+${number("+")} −${number("-")}`);
}

function patchView(lines) {
  if (lines.length === 0) return h("p", { class: "soft" }, word("emptyFile"));
  const list = h("pre", { class: "patch", tabindex: 0 });
  return [list, showInParts(list, lines, FIRST_LINES, lineView)];
}

function lineView(line) {
  if (line.startsWith("[")) return h("span", { class: "header" }, engineText(line));
  const kind = { "+": "added", "-": "removed", "@": "header" }[line[0]];
  const cut = line.length - MAX_LINE_LETTERS;
  const text = cut > 0 ? `${line.slice(0, MAX_LINE_LETTERS)} ${word("moreLetters", cut)}` : line;
  return h("span", { class: kind }, text);
}
