import type {Artifact} from '../../core/model.js'
import type {Feature} from '../site.js'

const isState = ({name, finalized}: Artifact): boolean => finalized && name.startsWith('merge-train-state-')

/** The loss of the state's artifacts, of which the newest alone leaves older ones to be mistaken for it. */
export const state: Feature = {
  start({world, repo, controller}) {
    const saved = (): Artifact[] => repo.artifacts().filter(isState)
    if (world.mode.loseState) {
      controller.beforeTick.push(() => {
        if (saved().length > 0) world.count('state lost before a tick')
        repo.deleteArtifacts(isState)
      })
    }
    world.upset('state deleted', () => {
      const doomed = saved().slice(world.random.pick([0, -1]))
      repo.deleteArtifacts(artifact => doomed.includes(artifact))
      return doomed.at(-1)?.name
    })
    world.upset('state expired', () => {
      for (const artifact of saved()) artifact.expiresAt = world.github.hub.now()
      return saved().at(-1)?.name
    })
  }
}
