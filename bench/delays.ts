/** How long the real steps take to act. `npm run bench:controller -- delays` measures these. */
export const DELAYS = {
  /** From a request, or from the end of a run, to the start of the next run. */
  startMs: 20_000,
  /** From the end of a green run to the merge. */
  landMs: 22_000,
  /** From the end of a job to the train's seeing it, while the run goes on. */
  noticeMs: 22_000
}
