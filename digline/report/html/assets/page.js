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

function addressOf(form) {
  const fields = [...new FormData(form)].filter(([, value]) => value);
  return `${location.pathname}?${new URLSearchParams(fields)}`;
}

// An outcome that no case has is hidden, unless it is the chosen one.
function showCounts(form, counts) {
  for (const choice of all("[name=outcome]", form)) {
    const count = counts[choice.value] ?? 0;
    choice.parentNode.querySelector("b").textContent = count.toLocaleString("en");
    choice.parentNode.hidden = !count && !choice.checked && choice.value !== "";
  }
}

// The other ways to see this run open with the same filter.
function carryFilter(form) {
  const chosen = new FormData(form);
  for (const field of all("input[data-filtered]")) {
    field.value = chosen.get(field.name) ?? "";
    field.disabled = !field.value;
  }
  for (const link of all("a[data-filtered]")) {
    const address = new URL(link.href);
    for (const name of ["outcome", "group", "check", "search"]) {
      if (chosen.get(name)) address.searchParams.set(name, chosen.get(name));
      else address.searchParams.delete(name);
    }
    link.href = address;
  }
}

// Ticks outlast a filter and a page. They hold for one run beside one baseline, in this tab.
const accept = document.getElementById("accept");
const ticksKey = accept && `digline-ticks ${all("input", accept).map((each) => each.value)}`;
const storedTicks = () => new Set(JSON.parse(sessionStorage.getItem(ticksKey) ?? "[]"));

function showTicks() {
  if (!accept) return;
  const ticks = storedTicks();
  const status = document.getElementById("ticked");
  status.textContent = `Ticked: ${[...ticks].join(", ")}`;
  status.hidden = !ticks.size;
  for (const box of all("[form=accept]")) box.checked = ticks.delete(box.value);
  for (const value of ticks) {
    const field = document.createElement("input");
    status.append(Object.assign(field, { type: "hidden", name: "case", value }));
  }
}

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[form=accept]")) return;
  const ticks = storedTicks();
  ticks[target.checked ? "add" : "delete"](target.value);
  sessionStorage.setItem(ticksKey, JSON.stringify([...ticks]));
  showTicks();
});
addEventListener("pageshow", showTicks);

function filterOnServer(form) {
  const address = addressOf(form);
  form.dataset.latest = address;
  fetched(address, "#results").then(
    (results) => {
      if (form.dataset.latest !== address) return;
      results.id = "results";
      document.getElementById("results").replaceWith(results);
      showCounts(form, JSON.parse(results.dataset.counts ?? "{}"));
      history.replaceState(null, "", address);
      carryFilter(form);
      showTicks();
    },
    () => form.submit(),
  );
}

function filterInPage(form) {
  const { outcome, search, group = "", check = "" } = Object.fromEntries(new FormData(form));
  const cases = all("[data-facets]", form.parentNode);
  const counts = {};
  for (const each of cases) {
    const [outcomes, id, itsGroup] = JSON.parse(each.dataset.facets);
    const found =
      Object.hasOwn(outcomes, check) &&
      ["", itsGroup].includes(group) &&
      `${id} ${itsGroup}`.toLowerCase().includes(search.toLowerCase());
    const choices = found ? ["", outcomes[check]] : [];
    for (const choice of choices) counts[choice] = (counts[choice] ?? 0) + 1;
    each.hidden = !choices.includes(outcome);
  }
  showCounts(form, counts);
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
  // After Back, a browser fills the form in as it was, and fires no event for that.
  if (filter === filterInPage) addEventListener("pageshow", soon);
  form.hidden = false;
}

// The snippets follow the reason as it is typed, and copying waits for them.
let snippetsReady = Promise.resolve();
for (const form of all("[data-snippets]")) {
  const update = async () => {
    const page = await fetched(addressOf(form), "main");
    for (const fresh of all("pre[id]", page)) {
      document.getElementById(fresh.id).textContent = fresh.textContent;
    }
  };
  const queue = (event) => {
    event.preventDefault();
    for (const button of all("[data-copy]")) button.textContent = "Copy";
    snippetsReady = snippetsReady.then(update).catch(() => form.submit());
  };
  form.addEventListener("input", queue);
  form.addEventListener("submit", queue);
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
  await snippetsReady;
  await navigator.clipboard.writeText(target.previousElementSibling.textContent);
  target.textContent = "Copied";
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.target.type === "search") {
    event.preventDefault(); // a browser would empty the field
    event.target.blur();
  }
  const typing = event.target.matches("select, input:not([type=radio], [type=checkbox])");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const search = document.querySelector("[type=search]");
  const shortcut = all("[data-key]").find((each) => each.dataset.key === event.key);
  if (shortcut) {
    if (!event.repeat) shortcut.click(); // a key that is held down would mark answers unseen
  } else if (event.key === "/" && search) {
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

// The cookie has taken over, so the secret leaves the address bar. The link home says whose
// page this is, which a reload has to know.
const here = new URL(location);
const home = document.querySelector("a.brand");
if (home && here.searchParams.has("secret")) {
  here.searchParams.delete("secret");
  for (const [name, value] of new URL(home.href).searchParams) here.searchParams.set(name, value);
  history.replaceState(null, "", here);
}

// Last, since a sandboxed report may not use storage.
root.dataset.theme = localStorage.getItem("digline-theme") ?? "";
