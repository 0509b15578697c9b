// The list of parts, and the card that restyles or locks the chosen one.

import { $, keyed, link, make, percent, radio, refill } from "../dom.js";
import { onDrop, onPick } from "../loading/files.js";
import { opened } from "../loading/opened.js";
import { loadPartStyle } from "../loading/styles.js";
import { allParts, deciders, fateOf, ruleFor, setRule, wouldLockAll } from "../project/rules.js";
import { onChange, state } from "../project/state.js";
import { flash, onPickAsset } from "../view/picking.js";
import { pinChosenColour } from "./colours.js";
import { Cropper } from "./crop.js";

const GROUPS = { object: "Objects", material: "Materials", pattern: "Patterns", absent: "Not in this asset" };
const MAX_LISTED = 150;
const FILTER_FROM = 30;

const cropper = new Cropper($("part-crop"), (style) => setRule(chosen, { style }), pinChosenColour);
let chosen = null; // a pattern

function choose(part) {
  chosen = part?.pattern ?? null;
  draw();
  flash(part?.primitives ?? []);
}

async function takePicture(pattern, files) {
  const style = await loadPartStyle(files);
  if (!style) return;
  chosen = pattern;
  setRule(pattern, { mode: "own", style });
}

function chip(part, decided) {
  const { mode, isWhole } = fateOf(part, decided);
  const button = make("button", { className: `part ${mode}` }, make("span", {}, part.name));
  if (mode !== "main")
    button.append(make("small", {}, mode === "lock" ? "locked" : isWhole ? "overridden" : "restyled"));
  button.dataset.key = part.pattern;
  button.ariaPressed = String(part.pattern === chosen);
  button.onclick = () => {
    choose(part);
    $("part-card").querySelector("input:checked:enabled, #part-overrides button")?.focus();
  };
  onDrop(button, (files) => takePicture(part.pattern, files));
  return button;
}

function drawList(parts, decided) {
  $("part-filter").hidden = parts.length < FILTER_FROM;
  const wanted = $("part-filter").hidden ? "" : $("part-filter").value.toLowerCase();
  const groups = Object.entries(GROUPS).flatMap(([kind, title]) => {
    const found = parts.filter((part) => part.kind === kind && part.name.toLowerCase().includes(wanted));
    const listed = found.filter((part, k) => k < MAX_LISTED || ruleFor(part.pattern));
    const more = found.length > listed.length ? `and ${found.length - listed.length} more` : "";
    const chips = [...listed.map((part) => chip(part, decided)), more];
    return found.length
      ? [make("h3", {}, title), make("div", { className: "chips", role: "group", ariaLabel: title }, ...chips)]
      : [];
  });
  refill($("part-list"), groups);
}

function override(rule, isWhole, parts) {
  const { name, kind } = parts.find(({ pattern }) => pattern === rule.pattern);
  const [verb, remedy] = rule.mode === "lock" ? ["locked", "Unlock it"] : ["restyled", "Reset it"];
  const text = `${isWhole ? "All" : "Some"} of this is ${verb} by the ${kind} ${name}. `;
  return make(
    "p",
    { className: "aside" },
    text,
    link(remedy, () => setRule(rule.pattern, { mode: "main" })),
  );
}

/** Only a look can give a part settings of its own. */
function ownSettings({ pattern, settings }) {
  const given = Object.entries(settings ?? {}).filter(([, value]) => value !== null);
  const text = given.map(([name, value]) => `${name.replace("_", " ")} ${percent(value)}`).join(" and ");
  const reset = link("Reset it", () => setRule(pattern, { settings: undefined }));
  return text && make("p", { className: "aside" }, `The look gave this ${text}. `, reset);
}

function drawCard(part, parts, decided) {
  const { own, mode, others, isWhole } = fateOf(part, decided);
  $("part-name").textContent = part.name;
  radio($("part-mode"), mode).checked = true;
  for (const input of $("part-mode").querySelectorAll("input")) input.disabled = mode !== own;
  if (mode !== "lock") radio($("part-mode"), "lock").disabled = wouldLockAll(part, decided);
  $("part-overrides").replaceChildren(
    ...others.map((rule) => override(rule, isWhole && others.length === 1, parts)),
    mode === "own" ? ownSettings(ruleFor(chosen)) : "",
  );
  cropper.show(mode === "own" ? (ruleFor(chosen).style ?? state.style) : null);
  $("pick-part").hidden = mode !== "own";
}

function draw() {
  const [parts, decided] = [allParts(), deciders()];
  const part = parts.find(({ pattern }) => pattern === chosen);
  drawList(parts, decided);
  $("part-card").hidden = !part;
  $("parts-hint").hidden = Boolean(part);
  if (part) drawCard(part, parts, decided);
}

function close() {
  const last = chosen;
  choose(null);
  keyed($("part-list"), last)?.focus();
}

/** Each click on one spot goes on to the next part that covers it: its object, wider objects, its material. */
function chooseNext(hit) {
  const rank = (part) => (part.kind === "object" ? part.primitives.length : Number.MAX_SAFE_INTEGER);
  const under = opened.parts
    .filter((part) => part.primitives.includes(hit?.primitive))
    .sort((a, b) => rank(a) - rank(b));
  choose(under[(under.findIndex(({ pattern }) => pattern === chosen) + 1) % under.length]);
  if (chosen) $("part-card").scrollIntoView({ block: "nearest" });
}

$("part-mode").onchange = ({ target: { value: mode } }) => {
  if (mode !== "own") return setRule(chosen, { mode });
  const rule = ruleFor(chosen);
  const style = rule?.style ?? (rule?.settings ? null : state.style);
  if (style ?? state.style) return setRule(chosen, { mode, style });
  draw();
  $("part-files").click();
};
$("part-close").onclick = close;
$("part-card").addEventListener("keydown", ({ key }) => key === "Escape" && close());
$("part-filter").oninput = draw;
onPick($("part-files"), [$("pick-part")], (files) => takePicture(chosen, files));
onDrop($("part-card"), (files) => takePicture(chosen, files));
onPickAsset(chooseNext);
onChange(draw);
