// After each change: a draft, then the swatches, the sharp result and the variations. Stale work is cancelled.

import { fileJob, isCancelled, job, pause } from "./api.js";
import { isOpen, opened } from "./loading/opened.js";
import { showPaints } from "./panels/colours.js";
import { dismiss, showError } from "./panels/notices.js";
import { rest, withProgress } from "./panels/progress.js";
import { showReport } from "./panels/report.js";
import { paintVariations } from "./panels/variations.js";
import { DRAFT_SIZE, gridOf, limited, recipe } from "./project/recipe.js";
import { onChange, state } from "./project/state.js";
import { clearPainted, models, showAsset, showPainted } from "./view/models.js";

const LARGEST_SHOWN = 2048;
const DRAFT_DELAY = 40; // ms; skips the values that a slider only passes through
const REFINE_DELAY = 500;

let shownAsset = null;
let current = null; // {key, controller}

/** The recipes to show in turn. Pixels and voxels need no draft, as their textures are small at any size. */
function passesOf(full) {
  const { size } = full.settings;
  if (gridOf(full.settings)) return [{ ...full, draft_size: size }];
  return size > DRAFT_SIZE ? [limited(full, DRAFT_SIZE), limited(full, LARGEST_SHOWN)] : [full];
}

async function show(message, signal) {
  const { settings, draft_size: size = settings.size } = message;
  const isReduced = size < settings.size;
  const label = !isReduced ? "Full size" : size === DRAFT_SIZE ? "Draft" : "Preview";
  await withProgress(label, async (report) => {
    const result = await fileJob("paint/view", message, signal, report);
    await showPainted(result.bytes, signal);
    showReport(result, isReduced && settings.size);
    rest(`${label} · ${gridOf(settings) || `${size} px`}`);
  });
}

async function repaint(full, signal) {
  const [first, sharp] = passesOf(full);
  await withProgress("Draft", () => pause(DRAFT_DELAY, signal));
  await show(first, signal);
  dismiss("paint");
  showPaints((await job("paint/swatches", full, signal)).paints);
  await pause(REFINE_DELAY, signal);
  if (sharp) await show(sharp, signal);
  await paintVariations(signal);
}

function begin(key) {
  current?.controller.abort();
  current = { key, controller: new AbortController() };
  if (key === null) return;
  repaint(recipe(), current.controller.signal).catch((error) => {
    if (isCancelled(error)) return;
    rest(models.after ? "Showing the last good result" : "Not painted");
    showError("paint", error, { Retry: () => begin(current.key) });
  });
}

function clearResults() {
  showPaints({});
  showReport(opened ?? {});
}

onChange(() => {
  if (shownAsset !== opened) {
    const isSameFile = JSON.stringify(shownAsset?.asset.source) === JSON.stringify(opened?.asset.source);
    showAsset(opened?.bytes, isSameFile).catch((error) => showError("view", error));
    clearResults();
    shownAsset = opened;
    begin(null);
  }
  const key = isOpen() && state.style ? JSON.stringify(recipe()) : null;
  if (key !== current?.key) begin(key);
  if (opened && state.style) return;
  clearPainted();
  clearResults();
  dismiss("paint");
  rest(opened ? "Now add a picture" : "");
});
