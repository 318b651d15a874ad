// The bar at the top, and which page the address asks for.

import { repeat, saved } from "#page/api.js";
import { button, h, problemLine, put, svg } from "#page/dom.js";
import { newRunPage } from "#page/form.js";
import { language, switchLanguage, word } from "#page/language.js";
import { listPage } from "#page/list.js";
import { canNotify, isNotifying, switchNotifying, watchForNews } from "#page/notify.js";
import { runPage } from "#page/run.js";
import { preference } from "#page/storage.js";

const RUN_ADDRESS = /^#\/runs\/([\w-]+)(?:\/(review|activity))?$/;
const RETRY_MILLISECONDS = 2000;
const root = document.documentElement;
const main = document.getElementById("main");
let leaving = new AbortController();
let shown = null;

function switchTheme() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : prefersDark;
  root.dataset.theme = isDark ? "light" : "dark";
  preference("theme", root.dataset.theme);
}

async function changeLanguage() {
  switchLanguage();
  drawTop();
  await openPage();
}

async function changeNotifying() {
  await switchNotifying();
  drawTop();
}

function drawTop() {
  root.lang = language;
  const shape = svg("path", { d: "M2 10a6 6 0 0 1 12 0zM0 12h16v2H0z" });
  const sun = svg("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, shape);
  const quiet = { style: "quiet" };
  put(
    document.getElementById("top"),
    h("a", { class: "brand", href: !saved && "#/" }, sun, "Longhorizon"),
    !saved &&
      canNotify &&
      button(word(isNotifying() ? "notifyOn" : "notifyOff"), changeNotifying, quiet),
    button(word("otherLanguage"), changeLanguage, quiet),
    button(word("theme"), switchTheme, quiet),
  );
}

function wanted() {
  const [, run, tab] = location.hash.match(RUN_ADDRESS) ?? [];
  return { run: saved?.run ?? run, tab };
}

function pageFor({ run, tab }, signal) {
  if (run) return runPage(run, tab, signal);
  return location.hash === "#/new" ? newRunPage() : listPage(signal);
}

async function openPage() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const place = wanted();
  shown = null;
  document.title = "Longhorizon";
  try {
    const page = await pageFor(place, signal);
    if (signal.aborted) return;
    shown = { run: place.run, ...page };
    put(main, page.content);
    main.focus({ preventScroll: true });
  } catch (error) {
    if (signal.aborted) return;
    put(main, problemLine(error));
    const isOffline = !document.getElementById("offline").hidden;
    if (isOffline) repeat(RETRY_MILLISECONDS, openPage, { signal });
  }
}

function followAddress() {
  const { run, tab } = wanted();
  if (run && run === shown?.run) shown.showTab(tab);
  else openPage();
}

root.dataset.theme = preference("theme") ?? "";
addEventListener("hashchange", followAddress);
// Another tab may have switched notifications.
addEventListener("storage", drawTop);
drawTop();
openPage();
if (!saved && canNotify) watchForNews();
