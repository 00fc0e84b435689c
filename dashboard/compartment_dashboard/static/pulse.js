// Follows the vault: a lock empties the page, an unlock brings it back, and a write offers a refresh.

const EVERY_MS = 1000;
const PATIENCE_MS = 4000;
const shown = document.body.dataset.state;
// A notice about the request itself holds nothing stored, and stays true whatever the vault does.
const follows = ["open", "locked", "vault_missing"].includes(shown);
const changed = document.getElementById("changed");
let revision, timer, lost;

function clear(...replacement) {
  document.querySelector("main").replaceChildren(...replacement);
  changed.hidden = true;
}

async function beat() {
  clearTimeout(timer);
  let vault;
  try {
    vault = await (await fetch("/pulse", { signal: AbortSignal.timeout(PATIENCE_MS) })).json();
  } catch {
    // With no answer, nothing would tell of a lock.
    if (!lost) clear(document.getElementById("stopped").content.cloneNode(true));
    lost = true;
    clearTimeout(timer);
    timer = setTimeout(beat, EVERY_MS);
    return;
  }
  if (lost) return location.reload();
  if (follows && vault.state !== shown && vault.state !== "busy") {
    clear();
    return location.reload();
  }
  if (vault.state === "locked" && shown === "refused") return location.reload();
  revision ??= vault.revision;
  changed.hidden = !follows || (vault.revision ?? revision) === revision;
  clearTimeout(timer);
  timer = setTimeout(beat, EVERY_MS);
}

if (follows || shown === "refused") {
  changed.addEventListener("click", () => location.reload());
  // Browsers slow the timers of a hidden tab, and may keep a page that was left for the Back button.
  document.addEventListener("visibilitychange", () => document.hidden || beat());
  addEventListener("pagehide", () => clear());
  addEventListener("pageshow", (event) => event.persisted && location.reload());
  beat();
}
