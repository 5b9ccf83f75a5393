// Conveniences only: every page of the viewer works without this script.
"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const root = document.documentElement;

function enhance(within) {
  for (const time of all("time", within)) {
    const date = new Date(time.dateTime);
    if (!isNaN(date)) {
      time.title = time.dateTime;
      time.textContent = date.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    }
  }
  for (const button of all("[data-copy]", within)) button.hidden = !navigator.clipboard;
  return within;
}

async function fetched(address, selector) {
  const response = await fetch(address);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return enhance(page.querySelector(selector) ?? page.querySelector(".headline"));
}

function filterOnServer(form) {
  const fields = [...new FormData(form)].filter(([, value]) => value);
  const address = `${location.pathname}?${new URLSearchParams(fields)}`;
  form.dataset.latest = address;
  fetched(address, "#results").then(
    (results) => {
      if (form.dataset.latest !== address) return;
      results.id = "results";
      document.getElementById("results").replaceWith(results);
      history.replaceState(null, "", address);
    },
    () => form.submit(),
  );
}

function filterInPage(form) {
  const { outcome, search, group = "", check = "" } = Object.fromEntries(new FormData(form));
  const cases = all("[data-facets]", form.parentNode);
  for (const each of cases) {
    const [outcomes, id, itsGroup] = JSON.parse(each.dataset.facets);
    each.hidden = !(
      Object.hasOwn(outcomes, check) &&
      ["", outcomes[check]].includes(outcome) &&
      ["", itsGroup].includes(group) &&
      `${id} ${itsGroup}`.toLowerCase().includes(search.toLowerCase())
    );
  }
  const status = form.nextElementSibling;
  const shown = cases.filter((each) => !each.hidden).length;
  status.textContent = `${shown} of ${cases.length} cases`;
  status.hidden = shown === cases.length;
}

for (const form of all("[data-filter]")) {
  const filter = form.dataset.filter === "server" ? filterOnServer : filterInPage;
  let waiting;
  const soon = (event) => {
    event.preventDefault();
    clearTimeout(waiting);
    waiting = setTimeout(filter, event.target.type === "search" ? 200 : 0, form);
  };
  form.addEventListener("input", soon);
  form.addEventListener("submit", soon);
  form.hidden = false;
}

document.addEventListener(
  "toggle",
  ({ target }) => {
    const link = target.open && target.querySelector("[data-load]");
    if (link) fetched(link.href, ".case-body").then((body) => link.parentNode.replaceWith(body));
  },
  true,
);

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  await navigator.clipboard.writeText(target.previousElementSibling.textContent);
  target.textContent = "Copied";
});

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("select, input:not([type=radio])");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const search = document.querySelector("[type=search]");
  if (event.key === "/" && search) {
    event.preventDefault();
    search.focus();
  } else if (event.key === "j" || event.key === "k") {
    const down = event.key === "j";
    const side = down ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
    const beyond = (stop) => stop.offsetParent && event.target.compareDocumentPosition(stop) & side;
    all("[data-stop]").filter(beyond).at(down ? 0 : -1)?.focus();
  }
});

const theme = document.getElementById("theme");
theme.addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  localStorage.setItem("digline-theme", root.dataset.theme);
});
theme.hidden = false;
document.getElementById("keys").hidden = !document.querySelector("[data-stop]");
enhance(document);

// The cookie has taken over, so the secret leaves the address blocker.
const here = new URL(location);
if (here.searchParams.has("secret")) {
  here.searchParams.delete("secret");
  history.replaceState(null, "", here);
}

// Last, since a sandboxed report may not use storage.
root.dataset.theme = localStorage.getItem("digline-theme") ?? "";
