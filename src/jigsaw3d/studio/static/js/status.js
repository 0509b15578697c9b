// Progress, errors and the report.

import { isCancelled } from "./api.js";
import { $, counted, make } from "./dom.js";

const STAGES = {
  upload: "uploading",
  read: "reading",
  unwrap: "laying out the atlas",
  analyse: "studying the shape",
  paint: "placing strokes",
  quilt: "quilting",
  bake: "baking textures",
  encode: "packing",
  save: "packing",
  "compile (first run only)": "compiling (first run only)",
};

const working = new Map();
let resting = "";

function draw() {
  const [text, done] = [...working.values()].at(-1) ?? [resting];
  if ($("status-text").textContent !== text) $("status-text").textContent = text;
  $("status").hidden = !text;
  $("progress").hidden = !working.size;
  if (done) $("progress").value = done;
  else $("progress").removeAttribute("value");
}

/** Runs `work`, giving it a function to report its stages to. */
export async function withProgress(label, work) {
  const report = (stage, done) => {
    working.set(report, [`${label} · ${STAGES[stage] ?? stage}`, done]);
    draw();
  };
  report("starting");
  try {
    return await work(report);
  } finally {
    working.delete(report);
    draw();
  }
}

export function rest(text) {
  resting = text;
  draw();
}

export const clearError = (place) => $(`${place}-error`).replaceChildren();

/** `remedy` is a label and what to do when it is clicked. */
export function showError(place, error, remedy) {
  if (isCancelled(error)) return;
  const [textContent, onclick] = remedy ?? ["Dismiss", () => clearError(place)];
  $(`${place}-error`).replaceChildren(
    make("span", {}, error.message),
    make("button", { className: "link", textContent, onclick }),
  );
}

export function showReport({ changed = [], kept = [], notes = [], command }) {
  const lines = [
    ...notes.map((note) => ["Note", note]),
    ["Changed", changed.join("; ")],
    ["Kept", kept.join(", ")],
    ["With the saved look, this makes the same file", command && make("code", {}, command)],
  ].filter(([, text]) => text);
  $("report").hidden = !lines.length;
  $("report-title").replaceChildren("Report", notes.length ? make("b", {}, counted(notes.length, "note")) : "");
  $("report-lines").replaceChildren(...lines.flatMap(([term, text]) => [make("dt", {}, term), make("dd", {}, text)]));
}
