const CLASS_KEYS = "1234567890qwetyioasdfghjklzxvbm";
const EDGE_PIXELS = 5, SHORTEST_S = 0.02, MOST_UNDOS = 200;
const rounded = (time) => Math.round(time * 1000) / 1000;

// Spans are sorted [start, end] pairs that do not touch.
const without = (spans, [from, to]) =>
  spans.flatMap(([start, end]) => [[start, Math.min(end, from)], [Math.max(start, to), end]]).filter(([start, end]) => start < end);
function including(spans, [from, to]) {
  const touching = spans.filter(([start, end]) => start <= to && end >= from);
  const joined = [Math.min(from, ...touching.map(([start]) => start)), Math.max(to, ...touching.map(([, end]) => end))];
  return [...without(spans, joined), joined].sort((first, second) => first[0] - second[0]);
}

/** The first lane shows reviewed time. `ignored` is the reviewed time in which a class had not yet been added. */
const reviewedLane = { name: "Reviewed", colour: "#8d99ad", events: [] };
const curves = game.lanes.map(({ scores, firstStep, step }) => ({ scores, firstStep, step }));
let work = { reviewed: game.reviewed, lanes: game.lanes.map(({ name, events, ignored }) => ({ name, events, ignored })) };
const player = new Player(element("video"), game.parts);
const view = new TimelineView(element("timeline"), player, []);
const undos = [], redos = [];
const laneOf = (event) => work.lanes.find((lane) => lane.events.includes(event));

function change(edit) {
  undos.push(JSON.stringify(work));
  undos.splice(0, undos.length - MOST_UNDOS);
  redos.length = 0;
  edit();
  refresh();
  saver.save();
}

function restore(from, to) {
  if (!from.length) return;
  to.push(JSON.stringify(work));
  work = JSON.parse(from.pop());
  view.selected = null;
  view.marks.clear();
  refresh();
  saver.save();
}

/** One request at a time, always with the newest work. */
const saver = {
  unsaved: false,
  busy: false,
  async save() {
    this.unsaved = true;
    if (this.busy) return;
    this.busy = true;
    this.say("Saving");
    try {
      while (this.unsaved) {
        this.unsaved = false;
        const body = JSON.stringify({ ...work, version: game.version, merged: game.merged });
        const headers = { "Content-Type": "application/json", "X-Token": game.token };
        const response = await fetch("/labels", { method: "PUT", headers, body });
        if (!response.ok) throw new Error(await response.text());
        game.version = await response.text();
      }
      this.say(`Saved in ${game.file}`);
    } catch (error) {
      this.unsaved = true;
      this.say(`Not saved. ${error instanceof TypeError ? "Is hockey-tf review still running?" : error.message}`, true);
      clearTimeout(this.retry);
      this.retry = setTimeout(() => this.save(), 3000);
    }
    this.busy = false;
  },
  say(text, isProblem = false) {
    element("status").textContent = text;
    element("status").classList.toggle("notice", isProblem);
  },
};
addEventListener("beforeunload", (leaving) => (saver.unsaved || saver.busy) && leaving.preventDefault());

/** The first press notes the start in a row of the timeline, and the second calls `finish` with the span. */
function mark(row, finish) {
  const started = view.marks.get(row), now = rounded(player.time);
  if (started === undefined) view.marks.set(row, now);
  else view.marks.delete(row);
  if (Math.abs(now - started) >= SHORTEST_S) change(() => finish([Math.min(started, now), Math.max(started, now)]));
  else refresh();
}

const markEvent = (index) => mark(index + 1, ([start, end]) => work.lanes[index].events.push((view.selected = { start, end })));
const markUnreviewed = () => mark(0, (span) => (work.reviewed = without(work.reviewed, span)));

function setReviewed([start, end]) {
  const span = [start, end > game.duration - 0.1 ? Math.ceil(game.duration * 1000) / 1000 : end];
  work.reviewed = including(work.reviewed, span);
  for (const lane of work.lanes) lane.ignored = without(lane.ignored, span);
}

/** With no new lane, it deletes the event. An edited event loses its confidence, since it is now the person's. */
function moveSelected(newLane) {
  const event = view.selected, lane = laneOf(event);
  if (!lane || lane === newLane) return;
  change(() => {
    lane.events.splice(lane.events.indexOf(event), 1);
    newLane?.events.push(Object.assign(event, { confidence: null }));
    if (!newLane) view.selected = null;
  });
}

function addClass(text) {
  const key = (name) => name.normalize("NFKC").toLowerCase(), name = text.trim().replace(/\s+/g, " ");
  if (/^(ignore ?(:|$)|\*?$)/.test(key(name)) || work.lanes.some((lane) => key(lane.name) === key(name))) {
    return saver.say("A class needs a name of its own, other than “ignore”.", true);
  }
  change(() => work.lanes.push({ name, events: [], ignored: structuredClone(work.reviewed) }));
}

function goToLeastSure() {
  const isChecked = (time) => work.reviewed.some(([start, end]) => start <= time && time < end);
  const time = game.doubts.find((each) => !isChecked(each));
  if (time === undefined) return;
  game.doubts = [...game.doubts.filter((each) => each !== time), time];
  player.seek(time);
}

function classRow(key, name, colour, row, action) {
  const item = document.createElement("li"), button = item.appendChild(document.createElement("button"));
  button.appendChild(document.createElement("kbd")).textContent = key.toUpperCase();
  for (const text of [name, view.marks.has(row) ? "press to end" : ""]) {
    button.appendChild(document.createElement("span")).textContent = text;
  }
  button.style.borderColor = colour;
  button.addEventListener("click", action);
  return item;
}

function refresh() {
  const unreviewed = work.reviewed.reduce(without, [[0, game.duration]]);
  reviewedLane.events = work.reviewed.map(([start, end]) => ({ start, end }));
  const shown = (lane, index) => ({ ...lane, ...curves[index], colour: laneColour(index), dimmed: [...unreviewed, ...lane.ignored] });
  view.setLanes([reviewedLane, ...work.lanes.map(shown)]);
  element("classes").replaceChildren(
    classRow("R", "Reviewed (Shift takes back)", reviewedLane.colour, 0, () => mark(0, setReviewed)),
    ...work.lanes.map((lane, index) => classRow(CLASS_KEYS[index] ?? "", lane.name, laneColour(index), index + 1, () => markEvent(index))),
  );
  element("relabel").replaceChildren(...work.lanes.map((lane) => new Option(lane.name)));
  element("relabel").selectedIndex = work.lanes.indexOf(laneOf(view.selected));
  for (const id of ["relabel", "delete"]) element(id).disabled = !view.selected;
  element("undo").disabled = !undos.length;
  element("least-sure").disabled = !game.doubts.length;
  const count = work.lanes.reduce((sum, lane) => sum + lane.events.length, 0);
  const seconds = work.reviewed.reduce((sum, [start, end]) => sum + end - start, 0);
  element("summary").textContent = `${count} event${count === 1 ? "" : "s"}; ${clock(seconds, 0)} of ${clock(game.duration, 0)} reviewed`;
}

/** The event under the pointer, and the edge of it if one is near. The selected event has first claim to an edge. */
function hit({ offsetX: x, offsetY: y }) {
  const events = x >= NAME_WIDTH ? (work.lanes[view.rowAt(y) - 1]?.events ?? []) : [];
  for (const event of [...events.filter((each) => each === view.selected), ...events]) {
    const [toStart, toEnd] = [event.start, event.end].map((time) => Math.abs(view.xOf(time) - x));
    if (Math.min(toStart, toEnd) <= EDGE_PIXELS) return { event, edge: toStart < toEnd ? "start" : "end" };
  }
  return { event: events.findLast((event) => event.start <= view.timeAt(x) && view.timeAt(x) < event.end) };
}

let drag = null;
view.canvas.addEventListener("pointerdown", (pointer) => {
  const { event, edge } = hit(pointer);
  view.selected = event ?? null;
  if (edge) {
    drag = { event, edge, before: event[edge], x: pointer.offsetX, moved: false };
    view.canvas.setPointerCapture(pointer.pointerId);
  }
  refresh();
});
view.canvas.addEventListener("pointermove", (pointer) => {
  if (!drag) return (view.canvas.style.cursor = hit(pointer).edge ? "ew-resize" : "");
  if (!(drag.moved ||= Math.abs(pointer.offsetX - drag.x) > 2)) return;
  const { event, edge } = drag, [least, most] = edge === "start" ? [0, event.end - SHORTEST_S] : [event.start + SHORTEST_S, game.duration];
  event[edge] = rounded(Math.max(0, least, Math.min(most, view.timeAt(pointer.offsetX))));
  player.seek(event[edge]);
  view.redraw();
});
view.canvas.addEventListener("lostpointercapture", () => {
  const { event, edge, before, moved } = drag, after = event[edge];
  drag = null;
  event[edge] = before;
  if (moved) change(() => Object.assign(event, { [edge]: after, confidence: null }));
});
view.onVisit = refresh;

bindKeys(view, () => work.lanes.flatMap((lane) => lane.events), (press) => {
  const key = press.key.toLowerCase();
  if (press.ctrlKey || press.metaKey) {
    return { z: () => (press.shiftKey ? restore(redos, undos) : restore(undos, redos)), y: () => restore(redos, undos) }[key];
  }
  if (press.repeat || drag) return undefined;
  // Shift turns a digit into a sign that depends on the keyboard, so the digit's place is used.
  const index = CLASS_KEYS.split("").indexOf(press.code.match(/^Digit(\d)$/)?.[1] ?? key), lane = work.lanes[index];
  if (lane) return press.shiftKey ? () => moveSelected(lane) : () => markEvent(index);
  return {
    r: press.shiftKey ? markUnreviewed : () => mark(0, setReviewed),
    u: goToLeastSure,
    c: () => element("class-name").focus(),
    delete: () => moveSelected(),
    backspace: () => moveSelected(),
    escape: () => (view.marks.clear(), (view.selected = null), refresh()),
  }[key];
});

element("add-class").addEventListener("submit", (submit) => {
  submit.preventDefault();
  addClass(element("class-name").value);
  element("class-name").value = "";
  document.activeElement.blur();
});
element("relabel").addEventListener("change", ({ target }) => (moveSelected(work.lanes[target.selectedIndex]), target.blur()));
element("delete").addEventListener("click", () => moveSelected());
element("undo").addEventListener("click", () => restore(undos, redos));
element("least-sure").addEventListener("click", goToLeastSure);
element("review-so-far").addEventListener("click", () => player.time > 0 && change(() => setReviewed([0, rounded(player.time)])));
player.video.addEventListener("error", () => saver.say("This browser cannot play the video.", true));
refresh();
