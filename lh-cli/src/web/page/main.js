let leaving = new AbortController();

function drawTop() {
  const root = document.documentElement;
  root.lang = language;
  root.dataset.theme ??= preference("theme") ?? "";
  const switchLanguage = async () => {
    language = preference("language", language === "zh" ? "en" : "zh");
    drawTop();
    await route({ keepsDrafts: true });
  };
  const switchTheme = async () => {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = preference("theme", isDark ? "light" : "dark");
  };
  const sun = svg("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: "M2 10a6 6 0 0 1 12 0zM0 12h16v2H0z" }));
  put(document.getElementById("top"),
    h("a", { class: "brand", href: !saved && "#/" }, sun, "Longhorizon"),
    button("otherLanguage", switchLanguage, "quiet"),
    button("theme", switchTheme, "quiet"));
}

async function route({ keepsDrafts } = {}) {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const run = saved?.run ?? location.hash.match(/^#\/runs\/([\w-]+)$/)?.[1];
  document.title = "Longhorizon";
  const page = run ? runPage(run, signal) : location.hash === "#/new" ? newRunPage() : listPage(signal);
  const content = await page.catch((error) => h("p", { class: "entry fail", role: "alert" }, error.message));
  if (signal.aborted) return;
  const main = document.getElementById("main");
  const boxes = () => [...main.querySelectorAll("input, textarea, select")];
  const drafts = keepsDrafts ? boxes().map(({ value }) => value) : [];
  put(main, content);
  boxes().slice(0, drafts.length).forEach((box, number) => {
    box.value = drafts[number];
    box.dispatchEvent(new Event("input"));
  });
  main.focus({ preventScroll: true });
}

addEventListener("hashchange", route);
drawTop();
route();
