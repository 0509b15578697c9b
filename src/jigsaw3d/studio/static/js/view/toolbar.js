// The controls over the view: before and after, the unlit view, and the animation. They are no part of the project.

import { $, clamp, make, onArrows, onDrag } from "../dom.js";
import { goHome } from "./camera.js";
import { models, onModels } from "./models.js";
import { changeView, clockSeconds, view } from "./stage.js";

const KEY_STEP = 0.05;

let divider = 0.5;

function compare(place = divider) {
  divider = clamp(place, 0, 1);
  const mode = $("compare").querySelector(":checked").value;
  for (const input of $("compare").querySelectorAll("input")) input.disabled = !models.after;
  $("wipe").hidden = mode !== "split" || !models.after;
  $("wipe").style.left = `${100 * divider}%`;
  $("handle").ariaValueNow = Math.round(100 * divider);
  changeView({ split: { before: 1, split: divider, after: 0 }[mode] });
}

function setClock(seconds, isPlaying) {
  changeView({ seconds, since: isPlaying ? performance.now() : null });
  $("play").textContent = isPlaying ? "Pause" : "Play";
}

function animate(seconds, isPlaying) {
  setClock(seconds, isPlaying);
  models.before.chooseClip($("clip").selectedIndex).then(() => changeView());
}

function listClips() {
  const clips = models.before?.clipNames ?? [];
  $("toolbar").hidden = $("view").hidden = !models.before;
  $("clip").replaceChildren(...clips.map((name) => make("option", {}, name)));
  $("clip").hidden = clips.length < 2;
  $("play").hidden = !clips.length;
  setClock(0, false);
}

onModels((slot) => {
  if (slot === "before") listClips();
  compare();
});
$("compare").onchange = () => compare();
onDrag($("handle"), $("stage"), compare);
onArrows($("handle"), (right, up) => compare(divider + KEY_STEP * (right + up)));
$("handle").addEventListener("keydown", ({ key }) => ["Home", "End"].includes(key) && compare(key === "Home" ? 0 : 1));
$("unlit").onclick = () => {
  changeView({ isUnlit: !view.isUnlit });
  $("unlit").ariaPressed = String(view.isUnlit);
};
$("play").onclick = () => animate(clockSeconds(), view.since === null);
$("clip").onchange = () => animate(0, true);
$("recentre").onclick = goHome;
