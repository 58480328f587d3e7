"use strict";

// A <noscript> holds markup that truepass wrote and escaped, and that is not needed yet.
document.addEventListener(
  "toggle",
  ({ target }) => {
    const later = target.open && target.querySelector(":scope > noscript");
    if (later) later.outerHTML = later.textContent;
  },
  true,
);

const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&#34;", "'": "&#39;" };
const escaped = (text) => text.replace(/[&<>"']/g, (character) => ENTITIES[character]);
const isPressed = (button) => button.ariaPressed === "true";

function setUpTable(section) {
  const page = Number(section.dataset.page);
  const body = section.querySelector("tbody");
  const labels = [...section.querySelectorAll("button[data-label]")];
  const [search, more, shown] = ["search", "more", "shown"].map((id) => document.getElementById(id));
  let limit = page;
  let rows;

  const readRows = () =>
    section
      .querySelector("noscript")
      .textContent.match(/<tr data-label=.*?<\/tr>/gs)
      .map((markup) => ({
        markup,
        label: markup.split('"', 2)[1],
        text: markup.replace(/<[^>]*>/g, " ").toLowerCase(),
      }));

  const show = (most) => {
    rows ??= readRows();
    limit = most;
    const words = escaped(search.value.toLowerCase()).split(/\s+/);
    const wanted = labels.filter(isPressed).map((button) => button.dataset.label);
    const matching = rows.filter(
      ({ label, text }) =>
        (!wanted.length || wanted.includes(label)) && words.every((word) => text.includes(word)),
    );
    const first = matching.slice(0, limit);
    body.innerHTML = first.map((row) => row.markup).join("");
    more.hidden = first.length === matching.length;
    const [some, all] = [first, matching].map((list) => list.length.toLocaleString("en"));
    shown.textContent = `Showing ${some} of ${all}.`;
  };

  search.addEventListener("input", () => show(page));
  more.addEventListener("click", () => show(limit + 5 * page));
  for (const button of labels) {
    button.addEventListener("click", () => {
      button.ariaPressed = !isPressed(button);
      show(page);
    });
  }
  // A part of a picture leads to its rows.
  document.addEventListener("click", ({ target }) => {
    const link = target.closest('a[href="#cases"]');
    if (!link) return;
    search.value = link.dataset.find ?? "";
    for (const button of labels) button.ariaPressed = button.dataset.label === link.dataset.label;
    show(page);
    const row = [...body.rows].find((row) => row.querySelector("code").textContent === search.value);
    row?.querySelector("details")?.setAttribute("open", "");
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !event.ctrlKey && !event.metaKey && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
}

const cases = document.getElementById("cases");
if (cases) setUpTable(cases);
