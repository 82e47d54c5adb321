/** A process that measures one row of the benchmark for each message. */
import {measure, type Sample} from './measure.js'
import type {Workload} from './workloads.js'

export interface Task {
  workload: Workload
  policy: string
  sample: Sample
}

process.on('message', ({workload, policy, sample}: Task) => process.send?.(measure(workload, policy, sample)))
