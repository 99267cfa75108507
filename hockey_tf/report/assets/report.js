const element = (id) => document.getElementById(id);
const game = JSON.parse(element("game").textContent);
const video = element("video");
const view = new TimelineView(element("timeline"), video, game);
const events = game.lanes
  .flatMap((lane, index) => lane.events.map(([start, end, confidence]) => ({ index, start, end, confidence })))
  .sort((first, second) => first.start - second.start);
const listed = () => events.filter((event) => ["", String(event.index)].includes(element("filter").value));

function listRow(event) {
  const row = document.createElement("li"), button = row.appendChild(document.createElement("button"));
  const details = `${(event.end - event.start).toFixed(1)} s, ${Math.round(100 * event.confidence)}%`;
  for (const text of [clock(event.start), game.lanes[event.index].name, details]) {
    button.appendChild(document.createElement("span")).textContent = text;
  }
  button.style.borderColor = laneColour(event.index);
  button.addEventListener("click", () => view.seek(event.start));
  return row;
}

function fillList() {
  element("events").replaceChildren();
  for (const event of listed()) element("events").append(listRow(event));
}

function goTo(event) {
  if (event) view.seek(event.start);
}

const KEYS = {
  " ": () => (video.paused ? video.play() : video.pause()),
  n: () => goTo(listed().find((event) => event.start > view.time + 0.01)),
  p: () => goTo(listed().findLast((event) => event.start < view.time - 0.5)),
  "+": () => view.zoom(0.5),
  "=": () => view.zoom(0.5),
  "-": () => view.zoom(2),
};
document.addEventListener("keydown", (press) => {
  const action = KEYS[press.key.toLowerCase()], ownsSpace = press.key === " " && press.target.matches("video, input, select");
  if (!action || ownsSpace || press.ctrlKey || press.metaKey || press.altKey) return;
  press.preventDefault();
  action();
});

const offerChoice = () => (element("no-video").hidden = false);
video.addEventListener("error", offerChoice);
if (video.error) offerChoice();
element("choose-video").addEventListener("change", (change) => {
  element("no-video").hidden = true;
  video.src = URL.createObjectURL(change.target.files[0]);
});

game.lanes.forEach((lane, index) => element("filter").add(new Option(`${lane.name} (${lane.events.length})`, index)));
element("filter").addEventListener("change", fillList);
element("summary").textContent = `${events.length} event${events.length === 1 ? "" : "s"} in ${clock(game.duration, 0)}`;
fillList();
