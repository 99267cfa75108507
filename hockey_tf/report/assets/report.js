const player = new Player(element("video"), game.parts);
const view = new TimelineView(element("timeline"), player, game.lanes);
const events = game.lanes
  .flatMap((lane, index) => lane.events.map((event) => ({ ...event, index })))
  .sort((first, second) => first.start - second.start);
const listed = () => events.filter((event) => ["", String(event.index)].includes(element("filter").value));

function listRow(event) {
  const row = document.createElement("li"), button = row.appendChild(document.createElement("button"));
  const name = [game.lanes[event.index].name, event.label].filter(Boolean).join(": ");
  const details = `${(event.end - event.start).toFixed(1)} s, ${Math.round(100 * event.confidence)}%`;
  for (const text of [clock(event.start), name, details]) {
    button.appendChild(document.createElement("span")).textContent = text;
  }
  button.style.borderColor = laneColour(event.colour ?? event.index);
  button.addEventListener("click", () => player.seek(event.start));
  return row;
}

function fillList() {
  element("events").replaceChildren();
  for (const event of listed()) element("events").append(listRow(event));
}

bindKeys(view, listed);
player.video.addEventListener("error", () => (element("no-video").hidden = false));
element("choose-video").addEventListener("change", (change) => {
  element("no-video").hidden = true;
  player.video.src = player.parts[player.index][0] = URL.createObjectURL(change.target.files[0]);
});

game.lanes.forEach((lane, index) => element("filter").add(new Option(`${lane.name} (${lane.events.length})`, index)));
element("filter").addEventListener("change", fillList);
element("summary").textContent = `${events.length} event${events.length === 1 ? "" : "s"} in ${clock(game.duration, 0)}`;
fillList();
