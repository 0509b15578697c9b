// After each change: a draft, then the variations, then the sharp result. Work that is no longer wanted is cancelled.

import { copyOf, isCancelled, job } from "./api.js";
import { $, make } from "./dom.js";
import { onChange, recipe, state } from "./state.js";
import { clearError, rest, showError, showReport, withProgress } from "./status.js";
import { paintVariations } from "./variations.js";
import * as viewer from "./viewer.js";

const DRAFT_SIZE = 512;
const LARGEST_SHOWN = 2048;
const DRAFT_DELAY = 80; // ms; skips the values that a slider only passes through
const REFINE_DELAY = 500;

let current = null; // {key, controller, finals}

const pause = (ms, signal) => new Promise((done) => setTimeout(done, ms)).then(() => signal?.throwIfAborted());

/** Painted once for each size, whether the view or a download asks first. */
function final({ finals, controller }, size) {
  const paint = (report) => job("paint/final", recipe({ size }), controller.signal, report);
  const forget = (error) => {
    delete finals[size];
    throw error;
  };
  return (finals[size] ??= withProgress(`${size} px`, paint).catch(forget));
}

async function show(result, label, signal) {
  signal.throwIfAborted();
  await viewer.showPainted(result.view, signal);
  const command = result.size === state.settings.size ? result.command : undefined;
  showReport({ ...result, command, notes: [...(state.look?.notes ?? []), ...result.notes] });
  rest(`${label} · ${result.size} px`);
}

async function repaint(round) {
  const { signal } = round.controller;
  const { size } = state.settings;
  const draftSize = Math.min(size, DRAFT_SIZE);
  await withProgress("Draft", async (report) => {
    await pause(DRAFT_DELAY, signal);
    const draft = await job("paint/draft", recipe({ size: draftSize }), signal, report);
    clearError("paint");
    await show(draft, "Draft", signal);
  });
  await pause(REFINE_DELAY, signal);
  await paintVariations(draftSize, signal);
  const label = size > LARGEST_SHOWN ? "Preview" : "Full size";
  await show(await final(round, Math.min(size, LARGEST_SHOWN)), label, signal);
}

function begin() {
  const ready = state.asset && state.style;
  $("save-glb").disabled = $("save-look").disabled = !ready;
  if (!ready) return rest(state.asset ? "Now add a picture" : "");
  const key = JSON.stringify([recipe(), state.opened.view]);
  if (key === current?.key) return;
  current?.controller.abort();
  const round = (current = { key, controller: new AbortController(), finals: {} });
  repaint(round).catch((error) => {
    if (isCancelled(error)) return;
    round.key = null; // so that the same recipe can be tried again
    rest(viewer.isPainted() ? "Showing the last good result" : "Not painted");
    showError("paint", error);
  });
}

/** If the settings change meanwhile, it saves what they have become. */
async function save(kind) {
  const round = current;
  try {
    const { name, url } = (await final(round, state.settings.size))[kind];
    const href = await copyOf(url);
    make("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    if (isCancelled(error)) return pause(REFINE_DELAY).then(() => save(kind));
    round.finals = {};
    showError("paint", error);
  }
}

for (const kind of ["glb", "look"]) {
  const button = $(`save-${kind}`);
  button.onclick = async () => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    await save(kind);
    button.ariaBusy = null;
  };
}
onChange(begin);
