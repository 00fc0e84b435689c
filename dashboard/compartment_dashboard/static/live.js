// Forms that answer as they are filled in. The server renders the page anew, and its results are swapped in.

const PAUSE_MS = 120;
const form = document.querySelector("form[data-live]");
let timer, latest;

async function refresh() {
  clearTimeout(timer);
  const address = new URL(form.action);
  address.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value.trim()));
  const request = (latest = fetch(address).then((response) => response.text()));
  // If the server has gone, the pulse says so.
  const html = await request.catch(() => null);
  if (html === null || request !== latest) return;
  const page = new DOMParser().parseFromString(html, "text/html");
  const results = page.getElementById("results");
  if (results) document.getElementById("results")?.replaceWith(results);
  // Each chosen tag makes room for another.
  const tags = [...form.querySelectorAll("select[name=tag]")];
  const spare = [...page.querySelectorAll("select[name=tag]")].at(-1);
  if (spare && tags.every((select) => select.value)) tags.at(-1).parentElement.after(spare.parentElement);
  history.replaceState(null, "", address);
}

form?.addEventListener("input", (event) => {
  // A year passes through 0002, 0020 and 0202 while it is typed.
  if (event.target.type === "date" && event.target.value.startsWith("0")) return;
  clearTimeout(timer);
  timer = setTimeout(refresh, PAUSE_MS);
});

form?.addEventListener("submit", (event) => {
  event.preventDefault();
  refresh();
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const search = document.querySelector("[type=search]");
  if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    if (search) search.select();
    else location.assign("/#search");
    return;
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [search, ...document.querySelectorAll("#results a.text")];
  const next = step && stops.includes(event.target) && stops[stops.indexOf(event.target) + step];
  if (next) {
    event.preventDefault();
    next.focus();
  }
});

if (location.hash === "#search") form?.querySelector("[type=search]").focus();
