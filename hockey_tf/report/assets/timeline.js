"use strict";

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

/** A zoomable canvas with a lane a class, tied to a video element. */
class TimelineView {
  constructor(canvas, video, game) {
    Object.assign(this, { canvas, video, game, start: 0, span: game.duration, time: 0 });
    this.curves = game.lanes.map((lane) => Uint8Array.from(atob(lane.scores), (letter) => letter.charCodeAt(0)));
    this.lanesPicture = document.createElement("canvas");
    canvas.style.height = `${RULER_HEIGHT + LANE_HEIGHT * game.lanes.length}px`;
    canvas.addEventListener("click", (click) => click.offsetX >= NAME_WIDTH && this.seek(this.timeAt(click.offsetX)));
    canvas.addEventListener("wheel", (wheel) => this.onWheel(wheel), { passive: false });
    for (const name of ["play", "seeking"]) video.addEventListener(name, () => this.followVideo());
    new ResizeObserver(() => this.show(this.start, this.span)).observe(canvas);
  }

  get lanesWidth() { return this.canvas.clientWidth - NAME_WIDTH; }
  timeAt(x) { return this.start + ((x - NAME_WIDTH) / this.lanesWidth) * this.span; }
  xOf(time) { return NAME_WIDTH + ((time - this.start) / this.span) * this.lanesWidth; }

  seek(time) {
    this.video.currentTime = time;
    this.movePlayhead(time);
  }

  zoom(factor, around = this.time) {
    const span = Math.min(this.game.duration, Math.max(2, this.span * factor));
    this.show(around - ((around - this.start) * span) / this.span, span);
  }

  onWheel(wheel) {
    const sideways = wheel.shiftKey || Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY);
    if (wheel.ctrlKey || wheel.metaKey) this.zoom(Math.exp(wheel.deltaY / 300), this.timeAt(wheel.offsetX));
    else if (sideways) this.show(this.start + ((wheel.deltaX || wheel.deltaY) / this.lanesWidth) * this.span, this.span);
    else return;
    wheel.preventDefault();
  }

  followVideo() {
    cancelAnimationFrame(this.nextFrame);
    this.movePlayhead(this.video.currentTime);
    if (!this.video.paused) this.nextFrame = requestAnimationFrame(() => this.followVideo());
  }

  movePlayhead(time) {
    this.time = time;
    if (time < this.start || time > this.start + this.span) this.show(time - this.span / 10, this.span);
    else this.paint();
  }

  /** Redraws the lanes, which playback then only copies. */
  show(start, span) {
    Object.assign(this, { span, start: Math.max(0, Math.min(start, this.game.duration - span)) });
    for (const each of [this.canvas, this.lanesPicture]) {
      each.width = this.canvas.clientWidth * devicePixelRatio;
      each.height = this.canvas.clientHeight * devicePixelRatio;
    }
    const pen = this.lanesPicture.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "13px system-ui, sans-serif";
    pen.textBaseline = "middle";
    this.game.lanes.forEach((lane, index) => this.drawLane(pen, lane, index));
    this.drawRuler(pen);
    this.paint();
  }

  paint() {
    const pen = this.canvas.getContext("2d"), x = this.xOf(this.time);
    if (!this.lanesPicture.width) return;
    pen.clearRect(0, 0, this.canvas.width, this.canvas.height);
    pen.drawImage(this.lanesPicture, 0, 0);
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
    const top = RULER_HEIGHT + index * LANE_HEIGHT, height = LANE_HEIGHT - 3;
    pen.fillStyle = "#1d232d";
    pen.fillRect(NAME_WIDTH, top, this.lanesWidth, height);
    pen.fillStyle = laneColour(index);
    pen.fillText(lane.name, 0, top + height / 2, NAME_WIDTH - 8);
    pen.globalAlpha = 0.75;
    for (const [start, end] of lane.events) {
      if (end < this.start || start > this.start + this.span) continue;
      const left = Math.max(NAME_WIDTH, this.xOf(start));
      pen.fillRect(left, top, Math.max(1.5, this.xOf(end) - left), height);
    }
    pen.globalAlpha = 1;
    this.drawCurve(pen, this.curves[index], top + 1, height - 2);
  }

  /** Where steps are narrower than a pixel, their highest score is drawn, so that no peak is lost. */
  drawCurve(pen, curve, top, height) {
    const stepAt = (x) => Math.max(0, Math.min(curve.length - 1, (this.timeAt(x) - this.game.firstStep) / this.game.step));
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
