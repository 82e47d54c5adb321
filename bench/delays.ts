/** How long the real steps take to act. `npm run bench:controller -- delays` measures these. */
export const DELAYS = {
  /** Until a run starts: after a request, after one that wakes an idle train, after a result, and after a landing. */
  startMs: {request: 21_000, wakingRequest: 58_000, result: 14_000, landing: 33_000},
  /** From the end of a green run to the merge. */
  landMs: 29_000,
  /** From the end of a job to the train's seeing it, while the run goes on. */
  noticeMs: 25_000,
  /** How long a cancelled run takes to end, before its failed jobs can be rerun. This one is an assumption. */
  cancelMs: 15_000
}
