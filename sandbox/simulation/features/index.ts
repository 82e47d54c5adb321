import type {Feature} from '../site.js'
import {afterLand} from './after-land.js'
import {autoAdd} from './auto-add.js'
import {base} from './base.js'
import {bases} from './bases.js'
import {blockLabels} from './block-labels.js'
import {botRetargets} from './bot-retargets.js'
import {bystanders} from './bystanders.js'
import {checks} from './checks.js'
import {dependencies} from './dependencies.js'
import {edits} from './edits.js'
import {fixers} from './fixers.js'
import {forks} from './forks.js'
import {gates} from './gates.js'
import {jobLimit} from './job-limit.js'
import {labelRaces} from './label-races.js'
import {lags} from './lags.js'
import {landing} from './landing.js'
import {meddling} from './meddling.js'
import {namesakes} from './namesakes.js'
import {nativeStacks} from './native-stacks.js'
import {pulls} from './pulls.js'
import {purges} from './purges.js'
import {relapses} from './relapses.js'
import {renames} from './renames.js'
import {riders} from './riders.js'
import {runs} from './runs.js'
import {shortages} from './shortages.js'
import {stacks} from './stacks.js'
import {staleMerges} from './stale-merges.js'
import {stamps} from './stamps.js'
import {state} from './state.js'
import {ticks} from './ticks.js'
import {upstreams} from './upstreams.js'
import {waits} from './waits.js'

export const FEATURES: Feature[] = [
  landing,
  gates,
  ticks,
  afterLand,
  pulls,
  meddling,
  base,
  runs,
  state,
  lags,
  labelRaces,
  jobLimit,
  staleMerges,
  shortages,
  dependencies,
  stacks,
  relapses,
  stamps,
  upstreams,
  nativeStacks,
  bystanders,
  edits,
  botRetargets,
  purges,
  renames,
  namesakes,
  fixers,
  riders,
  autoAdd,
  blockLabels,
  forks,
  waits,
  checks,
  // It goes by the gates that the others have planned.
  bases
]
