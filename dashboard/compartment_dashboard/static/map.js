// Pan, zoom and emphasis for the map that the server drew. A live form replaces it, so the document listens.

const DRAG_PIXELS = 4;
const PANS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOMS = { "+": 0.8, "=": 0.8, "-": 1.25 };
const pointers = new Map();
let dragged = 0;

const mapAt = (event) => event.target.closest?.(".map > svg");

function viewOf(map) {
  map.dataset.fit ??= map.getAttribute("viewBox");
  return map.viewBox.baseVal;
}

function pan(map, right, down) {
  const view = viewOf(map);
  const scale = map.getScreenCTM().a;
  view.x += right / scale;
  view.y += down / scale;
}

function zoom(map, factor, event) {
  const view = viewOf(map);
  const size = (view.width * factor) / Number(map.dataset.fit.split(" ")[2]);
  if (size < 0.1 || size > 3) return;
  const fixed = event
    ? new DOMPoint(event.clientX, event.clientY).matrixTransform(map.getScreenCTM().inverse())
    : { x: view.x + view.width / 2, y: view.y + view.height / 2 };
  view.x = fixed.x - (fixed.x - view.x) * factor;
  view.y = fixed.y - (fixed.y - view.y) * factor;
  view.width *= factor;
  view.height *= factor;
}

function press(map, key) {
  if (key in PANS) pan(map, ...PANS[key].map((sign) => 60 * sign));
  else if (key in ZOOMS) zoom(map, ZOOMS[key]);
  else if (key === "0" && map.dataset.fit) map.setAttribute("viewBox", map.dataset.fit);
  else return false;
  return true;
}

function emphasise(event) {
  const name = event.target.closest?.(".node")?.dataset.name;
  const near = new Set([name]);
  for (const { dataset, classList } of document.querySelectorAll(".edge")) {
    const touches = dataset.start === name || dataset.end === name;
    if (touches) near.add(dataset.start).add(dataset.end);
    classList.toggle("faint", name !== undefined && !touches);
  }
  for (const { dataset, classList } of document.querySelectorAll(".node")) {
    classList.toggle("faint", name !== undefined && !near.has(dataset.name));
  }
}

const handlers = {
  pointerover: emphasise,
  focusin: emphasise,
  pointerup: (event) => pointers.delete(event.pointerId),
  pointercancel: (event) => pointers.delete(event.pointerId),
  dragstart: (event) => mapAt(event) && event.preventDefault(),

  pointerdown(event) {
    dragged = 0;
    if (mapAt(event) && event.button === 0) pointers.set(event.pointerId, event);
  },

  pointermove(event) {
    const before = pointers.get(event.pointerId);
    const map = before && mapAt(before);
    if (!map) return;
    const apart = (one, other) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);
    const second = [...pointers.values()].find((other) => other !== before);
    if (second) zoom(map, apart(before, second) / (apart(event, second) || 1), second);
    else pan(map, before.clientX - event.clientX, before.clientY - event.clientY);
    dragged += apart(before, event);
    pointers.set(event.pointerId, { target: map, clientX: event.clientX, clientY: event.clientY });
  },

  click(event) {
    if (mapAt(event) && event.detail && dragged > DRAG_PIXELS) event.preventDefault();
    const key = event.target.closest(".zoom button")?.dataset.key;
    if (key) press(document.querySelector(".map > svg"), key);
  },

  wheel(event) {
    if (!mapAt(event)) return;
    event.preventDefault();
    zoom(mapAt(event), Math.exp(event.deltaY / (event.ctrlKey ? 100 : 500)), event);
  },

  keydown(event) {
    const plain = !(event.ctrlKey || event.metaKey || event.altKey);
    if (plain && mapAt(event) && press(mapAt(event), event.key)) event.preventDefault();
  },
};

// On a phone the whole map is too small to read, so it starts closer, on the chosen name.
function comeCloser(map) {
  const scale = map.getScreenCTM().a;
  if (scale > 0.6) return;
  const { x, y, width, height } = (map.querySelector("[aria-current]") ?? map).getBoundingClientRect();
  zoom(map, scale / 0.75, { clientX: x + width / 2, clientY: y + height / 2 });
}

if (document.querySelector(".finder")) {
  document.querySelectorAll(".map > svg").forEach(comeCloser);
  for (const [name, handler] of Object.entries(handlers)) document.addEventListener(name, handler, { passive: false });
}
