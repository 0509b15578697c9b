// The line over the view that says what is being done, or what is shown.

import { $ } from "../dom.js";

const STAGES = {
  upload: "uploading",
  unpack: "unpacking",
  read: "reading",
  unwrap: "laying out the atlas",
  analyse: "studying the shape",
  "downloading models": "downloading the model",
  "loading models": "loading the model",
  match: "matching by meaning",
  paint: "placing strokes",
  quilt: "quilting",
  bake: "baking textures",
  effects: "adding effects",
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
