/** Lets several tasks that wait share one wait. Only one runs at a time, since they share a clone and a rate limit. */

/** A task calls this in place of `sleep`. It resolves to whether the task should go on waiting. */
export type Pause = (sleep: () => Promise<void>) => Promise<boolean>

/** A task that has paused. `resume` resolves when it pauses again, or to nothing when it ends. */
interface Paused {
  sleep(): Promise<void>
  resume(goesOn: boolean): Promise<Paused | undefined>
}

function start(task: (pause: Pause) => Promise<void>): Promise<Paused | undefined> {
  let report: {resolve(paused: Paused | undefined): void; reject(error: unknown): void}
  const nextStop = (): Promise<Paused | undefined> => new Promise((resolve, reject) => (report = {resolve, reject}))
  const pause: Pause = sleep =>
    new Promise(wake => {
      report.resolve({
        sleep,
        resume(goesOn) {
          wake(goesOn)
          return nextStop()
        }
      })
    })
  const firstStop = nextStop()
  task(pause).then(
    () => report.resolve(undefined),
    (error: unknown) => report.reject(error)
  )
  return firstStop
}

/**
 * Runs each task until it pauses or ends. When all have, one of them sleeps for all, and the next round begins. Once a
 * task has ended with a result that `endsWait`, the others are told to wait no longer.
 */
export async function inTurns<T>(
  tasks: readonly ((pause: Pause) => Promise<T>)[],
  endsWait: (result: T) => boolean
): Promise<T[]> {
  const results: T[] = []
  let paused: (Paused | undefined)[] = []
  for (const [index, task] of tasks.entries())
    paused.push(await start(async pause => void (results[index] = await task(pause))))
  while (paused.some(Boolean)) {
    const goesOn = !results.some(endsWait)
    if (goesOn) await paused.find(Boolean)?.sleep()
    const next: (Paused | undefined)[] = []
    for (const each of paused) next.push(await each?.resume(goesOn))
    paused = next
  }
  return results
}
