// The 3D view. The "after" layer takes the input and leads; the "before" layer lies over it and follows.
// Each file loads in a new element behind the old one, so the view never goes blank and a failure loses nothing.

import { ModelViewerElement } from "../vendor/model-viewer.min.js";
import { $, make } from "./dom.js";

ModelViewerElement.modelCacheSize = 0;

const HOME = { cameraOrbit: "30deg 72deg 102%", cameraTarget: "auto auto auto" };
const ATTRIBUTES = {
  loading: "eager",
  "camera-controls": "",
  "disable-tap": "",
  "interaction-prompt": "none",
  "shadow-intensity": "0.7",
  "animation-crossfade-duration": "0",
  // With a fixed lens, the orbit and the target are all there is to share.
  "min-field-of-view": "30deg",
  "max-field-of-view": "30deg",
  "min-camera-orbit": "auto 0deg 15%",
  "max-camera-orbit": "auto 180deg 250%",
  "zoom-sensitivity": "0.25",
};
const DIMMED = 0.06;

const views = { after: null, before: null };
const ownColours = new WeakMap();
let asset = null; // {url, controller, shown, before, animated}
let painted = false;
let playing = false;
let lit = null;
let released = Promise.resolve();

export const events = new EventTarget();
export const isPainted = () => painted;

function follow(view, leader) {
  view.cameraOrbit = leader.getCameraOrbit().toString();
  view.cameraTarget = leader.getCameraTarget().toString();
  view.jumpCameraToGoal();
}

async function load(layer, src, signal, keepCamera) {
  const alt = `The asset, ${layer === "after" ? "painted" : "as it was"}`;
  const view = make("model-viewer", { className: "loading", alt, inert: true, ...HOME });
  for (const [name, value] of Object.entries({ ...ATTRIBUTES, src })) view.setAttribute(name, value);
  try {
    await new Promise((resolve, reject) => {
      view.addEventListener("load", resolve);
      view.addEventListener("error", () => reject(new Error("The browser could not show this. Is WebGL turned on?")));
      signal.addEventListener("abort", () => reject(signal.reason));
      $(layer).append(view);
    });
    if (layer === "after") await released; // swapping in the middle of a drag would end it
    if (keepCamera && views.after) follow(view, views.after);
    await animate(view, keepCamera ? (views.after?.currentTime ?? 0) : 0);
    signal.throwIfAborted();
  } catch (error) {
    view.remove();
    throw error;
  }
  const old = views[layer];
  Object.assign((views[layer] = view), { className: "", inert: false });
  if (old && document.activeElement === old) view.focus();
  old?.remove();
  view.addEventListener("camera-change", () => view === views.after && views.before && follow(views.before, view));
  light(view);
}

async function animate(view, time) {
  if (!asset.animated) return;
  view.animationName = $("clip").value;
  await view.updateComplete;
  view.play();
  view.currentTime = time;
  if (!playing) view.pause();
}

function keepInStep() {
  if (views.before && !$("before").hidden) views.before.currentTime = views.after.currentTime;
  if (playing) requestAnimationFrame(keepInStep);
}

function setPlaying(value) {
  playing = value;
  $("play").textContent = playing ? "Pause" : "Play";
}

async function restartAnimation(time) {
  await Promise.all(Object.values(views).map((view) => view && animate(view, time)));
  keepInStep();
}

export function showAsset(url) {
  asset?.controller.abort();
  if (asset) URL.revokeObjectURL(asset.url);
  views.before?.remove();
  views.before = null;
  painted = false;
  setPlaying(false);
  asset = { url, controller: new AbortController() };
  const shown = load("after", url, asset.controller.signal, false).then(() => {
    const clips = views.after.availableAnimations;
    $("clip").replaceChildren(...clips.map((value) => make("option", { value }, value)));
    $("clip").hidden = clips.length < 2;
    $("play").hidden = !clips.length;
    $("toolbar").hidden = false;
    events.dispatchEvent(new Event("asset"));
  });
  asset.shown = shown.catch(() => {});
  return shown;
}

export async function showPainted(url, signal) {
  await asset.shown;
  signal.throwIfAborted();
  await load("after", url, signal, true);
  painted = true;
}

/** Loads the "before" layer the first time that it is wanted. */
export async function needBefore() {
  await (asset.before ??= load("before", asset.url, asset.controller.signal, true));
  follow(views.before, views.after);
  views.before.currentTime = views.after.currentTime;
}

/** Dims all but these primitives, or nothing if given null. */
export function spotlight(primitives) {
  lit = primitives && new Set(primitives);
  for (const view of Object.values(views)) if (view) light(view);
}

function light(view) {
  if (!lit && !ownColours.has(view)) return;
  const materials = view.model.materials.filter((material) => material.isLoaded);
  if (!ownColours.has(view)) ownColours.set(view, materials.map((m) => [...m.pbrMetallicRoughness.baseColorFactor]));
  for (const [k, material] of materials.entries()) {
    const [r, g, b, alpha] = ownColours.get(view)[k];
    const share = !lit || lit.has(Number(material.name)) ? 1 : DIMMED;
    material.pbrMetallicRoughness.setBaseColorFactor([r * share, g * share, b * share, alpha]);
  }
}

$("after").addEventListener("pointerdown", (down) => {
  released = new Promise((resolve) => {
    const listening = new AbortController();
    const end = (up) => {
      listening.abort();
      resolve();
      const still = Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) < 5;
      if (up.type !== "pointerup" || down.button || !still) return;
      const material = views.after?.materialFromPoint(up.clientX, up.clientY);
      events.dispatchEvent(new CustomEvent("pick", { detail: material ? Number(material.name) : null }));
    };
    for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, end, { signal: listening.signal });
  });
});
$("play").onclick = () => {
  asset.animated = true;
  setPlaying(!playing);
  restartAnimation(views.after.currentTime);
};
$("clip").onchange = () => {
  asset.animated = true;
  setPlaying(true);
  restartAnimation(0);
};
$("recentre").onclick = async () => {
  const view = views.after;
  follow(view, view); // it heeds only values that differ from the last ones set
  await view.updateComplete;
  Object.assign(view, HOME);
};
