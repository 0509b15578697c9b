// Running one load at a time for each place. What fails to load leaves the state as it was.

import { dismiss, showError } from "../panels/notices.js";
import { withProgress } from "../panels/progress.js";

const running = {};

/** Runs `work` in place of whatever was being loaded there. Returns undefined if it fails or is cancelled. */
export async function loading(place, work) {
  running[place]?.abort();
  const { signal } = (running[place] = new AbortController());
  dismiss(place);
  try {
    return await withProgress("Loading", (report) => work(signal, report));
  } catch (error) {
    showError(place, error);
  }
}
