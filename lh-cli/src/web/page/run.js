// A run's page: what both of its views share, and the switch between them.

import { activityView } from "#page/activity.js";
import { saved } from "#page/api.js";
import { composer } from "#page/composer.js";
import { card, draw, h } from "#page/dom.js";
import { figuresOf, figuresView } from "#page/figures.js";
import { firstLine } from "#page/format.js";
import { headingView } from "#page/heading.js";
import { word } from "#page/language.js";
import { noticesView } from "#page/notices.js";
import { openQuestionOf, questionCard } from "#page/question.js";
import { reviewView } from "#page/review.js";
import { watchRun } from "#page/watch.js";

const MAX_TAB_TITLE = 40;

// With no `firstTab`, a run that is under way opens on its activity, and any other on its review.
export async function runPage(id, firstTab, signal) {
  const message = composer(id);
  const heading = headingView();
  const notices = noticesView();
  const question = card("question");
  const figures = h("section", { id: "figures", class: "figures" });
  const views = { review: reviewView(id, message.askAbout), activity: activityView(id) };
  const links = Object.keys(views).map((name) =>
    h("a", { href: `#/runs/${id}/${name}`, "data-tab": name }, word(name)),
  );
  let tab = firstTab;
  let usualTab;
  let known;

  function update() {
    const { run } = known;
    usualTab ??= ["running", "waiting"].includes(run.status) ? "activity" : "review";
    tab ??= usualTab;
    document.title = `${word(run.status)} · ${firstLine(run.goal, MAX_TAB_TITLE)}`;
    heading.update(known);
    notices.update(known, tab);
    draw(question, openQuestionOf(run), questionCard);
    draw(figures, figuresOf(known), figuresView);
    message.update(known);
    for (const link of links) link.setAttribute("aria-current", link.dataset.tab === tab);
    for (const [name, view] of Object.entries(views)) view.element.hidden = name !== tab;
    const { composerPlace } = views[tab];
    if (!saved && message.element.parentNode !== composerPlace)
      composerPlace.append(message.element);
    views[tab].update(known);
  }

  function onChange(latest) {
    known = latest;
    if (!signal.aborted) update();
  }
  await watchRun(id, signal, { onChange, onRecords: views.activity.log });

  function showTab(name) {
    tab = name;
    update();
  }
  const bar = h("div", { class: "bar" }, h("nav", { class: "tabs" }, links), figures);
  const content = [
    heading.element,
    notices.element,
    question,
    bar,
    views.review.element,
    views.activity.element,
  ];
  return { content, showTab };
}
