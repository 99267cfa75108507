const NAME_WIDTH = 130, RULER_HEIGHT = 22, LANE_HEIGHT = 28;
const TICKS_S = [0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200];

function clock(seconds, decimals = 1) {
  const rounded = Number(seconds.toFixed(decimals)), minutes = Math.floor(rounded / 60);
  const lead = minutes >= 60 ? `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}` : minutes;
  return `${lead}:${(rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0")}`;
}

function laneColour(index) {
  return `hsl(${(205 + index * 137.5) % 360} 65% 60%)`;
}

/** A zoomable canvas of lanes, tied to a player. `marks` has the start of an unfinished span, by row. */
class TimelineView {
  constructor(canvas, player, lanes) {
    Object.assign(this, { canvas, player, start: 0, span: game.duration, selected: null, marks: new Map(), onVisit: () => {} });
    this.curves = new Map();
    this.lanesPicture = document.createElement("canvas");
    this.setLanes(lanes);
    player.onMove = () => this.followPlayer();
    canvas.addEventListener("click", (click) => click.offsetX >= NAME_WIDTH && player.seek(this.timeAt(click.offsetX)));
    canvas.addEventListener("wheel", (wheel) => this.onWheel(wheel), { passive: false });
    new ResizeObserver(() => this.redraw()).observe(canvas);
  }

  get lanesWidth() { return this.width - NAME_WIDTH; }
  timeAt(x) { return this.start + ((x - NAME_WIDTH) / this.lanesWidth) * this.span; }
  xOf(time) { return NAME_WIDTH + ((time - this.start) / this.span) * this.lanesWidth; }
  rowAt(y) { return Math.floor((y - RULER_HEIGHT) / LANE_HEIGHT); }
  redraw() { this.show(this.start, this.span); }

  setLanes(lanes) {
    this.lanes = lanes;
    for (const { scores } of lanes) {
      if (scores && !this.curves.has(scores)) this.curves.set(scores, Uint8Array.from(atob(scores), (letter) => letter.charCodeAt(0)));
    }
    this.canvas.style.height = `${RULER_HEIGHT + LANE_HEIGHT * lanes.length}px`;
    this.redraw();
  }

  visit(event) {
    this.selected = event;
    this.player.seek(event.start);
    this.onVisit();
  }

  zoom(factor, around = this.player.time) {
    const span = Math.min(game.duration, Math.max(2, this.span * factor));
    this.show(around - ((around - this.start) * span) / this.span, span);
  }

  onWheel(wheel) {
    const sideways = wheel.shiftKey || Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY);
    if (wheel.ctrlKey || wheel.metaKey) this.zoom(Math.exp(wheel.deltaY / 300), this.timeAt(wheel.offsetX));
    else if (sideways) this.show(this.start + ((wheel.deltaX || wheel.deltaY) / this.lanesWidth) * this.span, this.span);
    else return;
    wheel.preventDefault();
  }

  followPlayer() {
    const { time, video } = this.player;
    element("clock").textContent = clock(time, 2) + (video.playbackRate === 1 ? "" : ` at ${video.playbackRate}x`);
    if (time < this.start || time > this.start + this.span) this.show(time - this.span / 10, this.span);
    else this.paint();
  }

  /** Redraws the lanes, which playback then only copies. */
  show(start, span) {
    Object.assign(this, { span, width: this.canvas.clientWidth, start: Math.max(0, Math.min(start, game.duration - span)) });
    for (const each of [this.canvas, this.lanesPicture]) {
      each.width = this.canvas.clientWidth * devicePixelRatio;
      each.height = this.canvas.clientHeight * devicePixelRatio;
    }
    const pen = this.lanesPicture.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "13px system-ui, sans-serif";
    pen.textBaseline = "middle";
    this.lanes.forEach((lane, index) => this.drawLane(pen, lane, index));
    this.drawRuler(pen);
    this.paint();
  }

  paint() {
    const pen = this.canvas.getContext("2d"), x = this.xOf(this.player.time);
    if (!this.lanesPicture.width) return;
    pen.clearRect(0, 0, this.canvas.width, this.canvas.height);
    pen.drawImage(this.lanesPicture, 0, 0);
    pen.fillStyle = "#ffffff60";
    for (const [row, start] of this.marks) {
      const left = Math.max(NAME_WIDTH, this.xOf(start)), box = [left, RULER_HEIGHT + row * LANE_HEIGHT, x - left || 3, LANE_HEIGHT - 3];
      pen.fillRect(...box.map((length) => length * devicePixelRatio));
    }
    pen.fillStyle = "#fff";
    if (x >= NAME_WIDTH) pen.fillRect((x - 1) * devicePixelRatio, 0, 2 * devicePixelRatio, this.canvas.height);
  }

  drawRuler(pen) {
    const tick = TICKS_S.find((seconds) => (seconds / this.span) * this.lanesWidth >= 70) ?? TICKS_S.at(-1);
    for (let time = Math.ceil(this.start / tick) * tick; time < this.start + this.span; time += tick) {
      pen.fillStyle = "#ffffff18";
      pen.fillRect(this.xOf(time), 4, 1, this.canvas.clientHeight);
      pen.fillStyle = "#9aa4b5";
      pen.fillText(clock(time, tick < 1 ? 1 : 0), this.xOf(time) + 4, RULER_HEIGHT / 2);
    }
  }

  drawLane(pen, lane, index) {
    const top = RULER_HEIGHT + index * LANE_HEIGHT, height = LANE_HEIGHT - 3, colour = lane.colour ?? laneColour(index);
    const box = (start, end) => {
      const left = Math.max(NAME_WIDTH, this.xOf(start));
      return [left, top, Math.max(1.5, Math.min(this.width, this.xOf(end)) - left), height];
    };
    const isInView = (start, end) => end >= this.start && start <= this.start + this.span;
    pen.fillStyle = "#28303d";
    pen.fillRect(NAME_WIDTH, top, this.lanesWidth, height);
    pen.fillStyle = colour;
    pen.fillText(lane.name, 0, top + height / 2, NAME_WIDTH - 8);
    for (const event of lane.events.filter(({ start, end }) => isInView(start, end))) {
      const [left, , width] = box(event.start, event.end);
      pen.fillStyle = event.label ? laneColour(event.colour) : colour;
      pen.fillRect(left, top, width, height);
      pen.fillStyle = "#10141a";
      if (event.label && pen.measureText(event.label).width + 8 < width) pen.fillText(event.label, left + 4, top + height / 2);
    }
    pen.fillStyle = "#14181f90";
    for (const span of lane.dimmed ?? []) if (isInView(...span)) pen.fillRect(...box(...span));
    if (lane.scores) this.drawCurve(pen, lane, top + 1, height - 2);
    const { selected } = this;
    pen.strokeStyle = "#fff";
    if (lane.events.includes(selected) && isInView(selected.start, selected.end)) pen.strokeRect(...box(selected.start, selected.end));
  }

  /** Where steps are narrower than a pixel, their highest score is drawn, so that no peak is lost. */
  drawCurve(pen, lane, top, height) {
    const curve = this.curves.get(lane.scores);
    const stepAt = (x) => Math.max(0, Math.min(curve.length - 1, (this.timeAt(x) - lane.firstStep) / lane.step));
    pen.beginPath();
    for (let x = NAME_WIDTH; x <= NAME_WIDTH + this.lanesWidth && curve.length; x++) {
      const at = stepAt(x), before = Math.floor(at), next = stepAt(x + 1);
      let score = curve[before] + (at - before) * (curve[Math.ceil(at)] - curve[before]);
      for (let step = before + 1; step <= next; step++) score = Math.max(score, curve[step]);
      pen.lineTo(x, top + height * (1 - score / 255));
    }
    pen.strokeStyle = "#ffffff90";
    pen.stroke();
  }
}

