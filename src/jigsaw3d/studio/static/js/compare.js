// Before, after, or a divider between them.

import { $ } from "./dom.js";
import { showError } from "./status.js";
import * as viewer from "./viewer.js";

const KEYS = { ArrowLeft: -5, ArrowDown: -5, ArrowRight: 5, ArrowUp: 5, Home: -100, End: 100 };

let split = 50;

function draw() {
  const mode = $("compare").querySelector(":checked").value;
  $("before").hidden = mode === "after";
  $("wipe").hidden = mode !== "split";
  $("stage").style.setProperty("--split", `${mode === "split" ? split : 100}%`);
  $("handle").ariaValueNow = Math.round(split);
}

function move(percent) {
  split = Math.min(100, Math.max(0, percent));
  draw();
}

function refresh() {
  draw();
  if (!$("before").hidden) viewer.needBefore().catch((error) => showError("paint", error));
}

$("compare").onchange = refresh;
viewer.events.addEventListener("asset", refresh);
$("handle").onpointerdown = (event) => $("handle").setPointerCapture(event.pointerId);
$("handle").onpointermove = (event) => {
  const { left, width } = $("stage").getBoundingClientRect();
  if ($("handle").hasPointerCapture(event.pointerId)) move((100 * (event.clientX - left)) / width);
};
$("handle").onkeydown = (event) => {
  if (!(event.key in KEYS)) return;
  event.preventDefault();
  move(split + KEYS[event.key]);
};
