// Running one load at a time into each slot. What fails to load leaves the state as it was.

import { dismiss, showError } from "../panels/notices.js";
import { withProgress } from "../panels/progress.js";

const running = new Map();

/** Cancels the slot's earlier work. Errors are shown at `place`. Returns undefined if it fails or is cancelled. */
export async function loading(place, work, slot = place) {
  running.get(slot)?.abort();
  running.set(slot, new AbortController());
  const { signal } = running.get(slot);
  dismiss(place);
  try {
    return await withProgress("Loading", (report) => work(signal, report));
  } catch (error) {
    showError(place, error);
  }
}
