"use strict";

const element = (id) => document.getElementById(id);
const game = JSON.parse(element("game").textContent);

/** Plays the files of one game on one clock. */
class Player {
  constructor(video, parts) {
    Object.assign(this, { video, parts, index: 0, time: 0, onMove: () => {} });
    this.starts = parts.map((_, index) => parts.slice(0, index).reduce((sum, [, seconds]) => sum + seconds, 0));
    video.src = parts[0][0];
    for (const name of ["play", "seeking"]) video.addEventListener(name, () => this.follow());
    video.addEventListener("ended", () => this.index + 1 < parts.length && this.seek(this.starts[this.index + 1], true));
  }

  seek(time, playing = !this.video.paused) {
    time = Math.max(0, Math.min(time, game.duration));
    const index = this.starts.findLastIndex((start) => start <= time);
    if (index !== this.index) {
      this.index = index;
      this.video.src = this.parts[index][0];
      if (playing) this.video.play();
    }
    this.video.currentTime = time - this.starts[index];
    this.moveTo(time);
  }

  follow() {
    cancelAnimationFrame(this.nextFrame);
    if (this.video.readyState) this.moveTo(this.starts[this.index] + this.video.currentTime);
    if (!this.video.paused) this.nextFrame = requestAnimationFrame(() => this.follow());
  }

  moveTo(time) {
    this.time = time;
    this.onMove();
  }

  changeSpeed(factor) {
    this.video.playbackRate = this.video.defaultPlaybackRate = Math.max(0.25, Math.min(8, this.video.playbackRate * factor));
    this.onMove();
  }
}

/** Binds the keys that both pages have. `own` gives a page's further actions, and `stops` the events that N and P visit. */
function bindKeys(view, stops, own = () => undefined) {
  const { player } = view, { video } = player;
  const step = (press) => (press.shiftKey ? 2 : 1 / (game.fps ?? 25));
  const visit = (event) => event && view.visit(event);
  const inOrder = () => stops().sort((first, second) => first.start - second.start);
  const shared = {
    " ": () => (video.paused ? video.play() : video.pause()),
    n: () => visit(inOrder().find((event) => event.start > player.time + 0.001)),
    p: () => visit(inOrder().findLast((event) => event.start < player.time - (video.paused ? 0.001 : 0.5))),
    arrowleft: (press) => player.seek(player.time - step(press)),
    arrowright: (press) => player.seek(player.time + step(press)),
    "[": () => player.changeSpeed(0.5),
    "]": () => player.changeSpeed(2),
    "+": () => view.zoom(0.5),
    "=": () => view.zoom(0.5),
    "-": () => view.zoom(2),
  };
  // The video's own controls would take Space and the arrows as well.
  video.addEventListener("focus", () => video.blur());
  // So would a button that was last clicked.
  document.addEventListener("click", (click) => click.detail && click.target.closest("button")?.blur());
  document.addEventListener("keydown", (press) => {
    if (press.target.matches("input, select") || press.altKey) return;
    const action = own(press) ?? (press.ctrlKey || press.metaKey ? undefined : shared[press.key.toLowerCase()]);
    if (!action) return;
    press.preventDefault();
    action(press);
  });
}

