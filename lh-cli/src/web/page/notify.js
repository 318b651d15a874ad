// Browser notifications, for when any run asks a question or ends.

import { get, repeat } from "#page/api.js";
import { firstLine } from "#page/format.js";
import { word } from "#page/language.js";
import { preference } from "#page/storage.js";

const POLL_MILLISECONDS = 2000;
const MAX_BODY = 140;

// Browsers offer both only on localhost or HTTPS.
export const canNotify = "Notification" in window && "locks" in navigator;

export function isNotifying() {
  return canNotify && Notification.permission === "granted" && preference("notify") === "on";
}

export async function switchNotifying() {
  if (isNotifying()) {
    preference("notify", "off");
    return;
  }
  if ((await Notification.requestPermission()) !== "granted") throw new Error(word("notifyDenied"));
  preference("notify", "on");
}

// One tab at a time holds the lock, so each notification comes once.
export function watchForNews() {
  let seen = null;
  async function poll() {
    if (!isNotifying()) {
      seen = null;
      return;
    }
    const runs = await get("runs");
    for (const run of seen ? runs : []) {
      if (isNews(run, seen.get(run.run))) notify(run);
    }
    seen = new Map(runs.map((run) => [run.run, run]));
  }
  const forEver = { signal: new AbortController().signal, always: true };
  navigator.locks.request("notifier", () => repeat(POLL_MILLISECONDS, poll, forEver));
}

function isNews({ status, updated }, before) {
  if (status === "running") return false;
  if (before?.status === "running") return true;
  // A restore, a fork or a dismissal leaves a run so, without it having run.
  if (["paused", "interrupted"].includes(status)) return false;
  return status !== before?.status || updated !== before.updated;
}

function notify({ run, status, goal }) {
  const heading = status === "waiting" ? word("question") : word("runEnded", word(status));
  const notification = new Notification(heading, { body: firstLine(goal ?? run, MAX_BODY) });
  notification.onclick = () => {
    focus();
    location.hash = `#/runs/${run}`;
  };
}
