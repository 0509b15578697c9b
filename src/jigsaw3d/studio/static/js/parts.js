// The list of parts, and the card that restyles or locks the chosen one.

import { Cropper } from "./crop.js";
import { $, check, make } from "./dom.js";
import { onDrop, onPick } from "./files.js";
import { loadPartPicture } from "./loading.js";
import { change, onChange, state } from "./state.js";
import { clearError, showError } from "./status.js";
import * as viewer from "./viewer.js";

const GROUPS = { nodes: "Objects", materials: "Materials", patterns: "From the look" };
const MOST_LISTED = 150;
const FILTER_FROM = 30;
const FLASH = 900; // ms

const cropper = new Cropper($("part-crop"), (style) => setRule(chosen.pattern, { style }));
let chosen = null;
let flashing = 0;

const modeOf = (rule) => (rule?.locked ? "lock" : rule ? "own" : "main");

function setRule(pattern, rule) {
  const rules = new Map(state.rules);
  rules.delete(pattern); // so that the latest edit wins where parts overlap
  change({ rules: rule ? rules.set(pattern, rule) : rules });
}

function allParts() {
  const parts = state.opened?.parts ?? [];
  const known = new Set(parts.map(({ pattern }) => pattern));
  const others = [...state.rules.keys()].filter((pattern) => !known.has(pattern));
  return [...parts, ...others.map((pattern) => ({ name: pattern, pattern, kind: "patterns" }))];
}

function choose(part) {
  chosen = part;
  clearError("part");
  draw();
  clearTimeout(flashing);
  viewer.spotlight(part?.primitives);
  flashing = setTimeout(viewer.spotlight, FLASH, null);
}

function chip(part) {
  const mode = modeOf(state.rules.get(part.pattern));
  const button = make("button", { className: `part ${mode}`, title: part.name }, make("span", {}, part.name));
  if (mode !== "main") button.append(make("small", {}, mode === "lock" ? "locked" : "restyled"));
  button.ariaPressed = String(part.pattern === chosen?.pattern);
  button.onclick = () => {
    choose(part);
    $("part-mode").querySelector(":checked").focus();
  };
  return button;
}

function draw() {
  const parts = allParts();
  if (chosen?.primitives) chosen = parts.find(({ pattern }) => pattern === chosen.pattern) ?? null;
  $("part-filter").hidden = parts.length < FILTER_FROM;
  const wanted = $("part-filter").hidden ? "" : $("part-filter").value.toLowerCase();
  const groups = Object.entries(GROUPS).flatMap(([kind, title]) => {
    const found = parts.filter((part) => part.kind === kind && part.name.toLowerCase().includes(wanted));
    const listed = found.filter((part, k) => k < MOST_LISTED || state.rules.has(part.pattern));
    const more = found.length > listed.length ? `and ${found.length - listed.length} more` : "";
    const chips = make("div", { className: "chips", role: "group", ariaLabel: title }, ...listed.map(chip), more);
    return found.length ? [make("h3", {}, title), chips] : [];
  });
  $("part-list").replaceChildren(...groups);
  $("part-card").hidden = !chosen;
  $("parts-hint").hidden = Boolean(chosen);
  if (!chosen) return;
  const rule = state.rules.get(chosen.pattern);
  $("part-name").textContent = chosen.name;
  check($("part-mode"), modeOf(rule));
  cropper.show(rule?.locked ? null : rule?.style);
  $("pick-part").hidden = modeOf(rule) !== "own";
}

async function takePicture(files) {
  const { pattern } = chosen;
  const picture = await loadPartPicture(files);
  if (picture) setRule(pattern, { style: { picture } });
}

function close() {
  const index = [...$("part-list").querySelectorAll("button")].findIndex((button) => button.ariaPressed === "true");
  choose(null);
  $("part-list").querySelectorAll("button")[index]?.focus();
}

$("part-mode").onchange = ({ target: { value: mode } }) => {
  const style = state.rules.get(chosen.pattern)?.style;
  if (mode === "main") return setRule(chosen.pattern, null);
  if (mode === "lock") return setRule(chosen.pattern, { style, locked: true });
  if (style ?? state.style) return setRule(chosen.pattern, { style: style ?? state.style });
  draw();
  $("part-files").click();
};
$("part-close").onclick = close;
$("part-card").onkeydown = ({ key }) => {
  if (key === "Escape") close();
};
$("part-filter").oninput = draw;
onPick($("part-files"), [$("pick-part")], takePicture);
onDrop($("part-card"), takePicture, (error) => showError("part", error));
// Each click on the same spot goes on to the next part that covers it: its object, wider objects, its material.
viewer.events.addEventListener("pick", ({ detail: primitive }) => {
  const rank = (part) => (part.kind === "nodes" ? part.primitives.length : Number.MAX_SAFE_INTEGER);
  const under = state.opened.parts.filter((part) => part.primitives.includes(primitive));
  under.sort((a, b) => rank(a) - rank(b));
  choose(under[(under.indexOf(chosen) + 1) % under.length] ?? null);
  if (chosen) $("part-card").scrollIntoView({ block: "nearest" });
});
onChange(draw);
