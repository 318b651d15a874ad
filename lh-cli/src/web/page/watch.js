// Keeps what is known of a run up to date.

import { get, repeat, saved } from "#page/api.js";

const POLL_MILLISECONDS = 500;
const FIRST_EVENTS = 100;

// `onChange` gets the run, its latest `call`, and what lies `outside` its ledger. The last two may
// be null. `onRecords` gets each new record once.
export async function watchRun(id, signal, { onChange, onRecords }) {
  const known = { run: null, call: null, outside: null, secondsSinceRead: 0 };
  let readAt;
  let looks = 0;

  async function readRun() {
    const before = known.run;
    known.run = await get(`runs/${id}`);
    readAt = performance.now();
    const { status, live, commit, position } = known.run;
    // A run that has ended stays live while its notifier runs, and its files can be compared by then.
    const keepsWorking = status === "running" && before?.status === "running";
    const hasMoved = keepsWorking ? commit !== before.commit : position !== before?.position;
    if (hasMoved || live !== before?.live) {
      // While a run works, this has only its commits, which may stay until the next come.
      if (!keepsWorking) known.outside = null;
      lookOutside();
    }
  }

  // It reads the workspace, so the page does not wait for it.
  async function lookOutside() {
    const look = ++looks;
    const failed = (error) => ({ errors: [error.message], changed_since: null, branch: null });
    const outside = await get(`runs/${id}/outside`).catch(failed);
    if (look !== looks || signal.aborted) return;
    known.outside = outside;
    onChange(known);
  }

  await readRun();
  onChange(known);
  if (saved) return;
  let lastHeard = 0;

  async function poll() {
    // A tab that was long hidden need not hear all that it missed.
    const after = Math.max(lastHeard, known.run.position - 1 - FIRST_EVENTS);
    const { records, status, live, queued } = await get(`runs/${id}/news?after=${after}`);
    if (signal.aborted) return;
    onRecords(records);
    lastHeard = records.at(-1)?.position ?? lastHeard;

    const { run } = known;
    const isSame =
      JSON.stringify([status, live, queued]) === JSON.stringify([run.status, run.live, run.queued]);
    const isStale = !isSame || lastHeard >= run.position;
    if (isStale) await readRun();
    const isRunning = known.run.status === "running";
    if (!isStale && !isRunning) return;
    known.call = isRunning ? await get(`runs/${id}/live`) : null;
    known.secondsSinceRead = (performance.now() - readAt) / 1000;
    if (!signal.aborted) onChange(known);
  }
  repeat(POLL_MILLISECONDS, poll, { signal });
  // Whoever comes back to the page may have been editing the files.
  addEventListener("focus", lookOutside, { signal });
}

// Whether the files are known to differ from those that the run last saw.
export function hasChangedSince(outside) {
  return outside?.changed_since?.length > 0;
}
