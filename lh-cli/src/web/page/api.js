// The server's answers or, in an exported report, the saved ones.
//
// Every request is short. A browser has six connections to a server for all of its tabs, so a
// stream for each tab would leave none for Stop.

import { engineText, word } from "#page/language.js";

export const saved = JSON.parse(document.getElementById("saved").textContent);
const token = new URLSearchParams(location.search).get("token");
const UNAUTHORIZED = 401;
// How `lh` refuses the value of a flag.
const BAD_VALUE = /^invalid value '(.*)' for '--([a-z-]+)[^']*': (.*)$/s;
const WANTED_NUMBERS = new Map([
  ["invalid digit found in string", "wantsWholeNumber"],
  ["invalid float literal", "wantsNumber"],
]);

// For a link or a picture, which cannot send a header.
export function address(path) {
  return saved ? saved[path] : `api/${path}?token=${encodeURIComponent(token)}`;
}

function showOffline(text) {
  const banner = document.getElementById("offline");
  banner.hidden = !text;
  if (banner.textContent !== text) banner.textContent = text;
}

async function request(path, options = {}) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  let response;
  let body;
  try {
    response = await fetch(`api/${path}`, { headers, ...options });
    const isJson = response.headers.get("content-type") === "application/json";
    body = await (isJson ? response.json() : response.text());
  } catch {
    showOffline(word("offline"));
    throw new Error(word("unreachable"));
  }
  showOffline(response.status === UNAUTHORIZED ? engineText(body.error) : "");
  if (!response.ok) throw refusal(body.error ?? response.statusText);
  return body;
}

// The page has fields, and no flags.
function refusal(cause) {
  const [, value, flag, why] = cause.match(BAD_VALUE) ?? [];
  if (!flag) return new Error(cause);
  const field = flag.replaceAll("-", "_");
  const plainly = WANTED_NUMBERS.has(why) ? word(WANTED_NUMBERS.get(why)) : engineText(why);
  const error = new Error(word("badValue", value, word(field), plainly));
  error.field = field;
  return error;
}

export async function get(path) {
  if (!saved) return request(path);
  if (saved[path].error) throw new Error(saved[path].error);
  return saved[path];
}

export function post(path, body = {}) {
  return request(path, { method: "POST", body: JSON.stringify(body) });
}

// Does `work` again and again until `signal` aborts, but not in a hidden tab unless `always`.
export async function repeat(milliseconds, work, { signal, always }) {
  while (!saved && !signal.aborted) {
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
    if (signal.aborted || (document.hidden && !always)) continue;
    try {
      await work();
    } catch (error) {
      // The page must not pass for current. The next answer clears this.
      if (document.getElementById("offline").hidden) showOffline(engineText(error.message));
    }
  }
}
