/** The steps that set up the GitHub App: a registration link with its permissions, and the commands that store its key. */
import {shellWord} from '../../messages/text.js'
import {APP_PERMISSIONS} from '../templates/controller.js'

export interface AppPlace {
  /** `OWNER/REPO`, if it is known. */
  repository?: string
  /** The branch that runs the train's workflow. */
  branch: string
  serverUrl?: string
}

/** GitHub's limit on the name of an App. */
const NAME_LENGTH_MAX = 34

function registrationLink({repository = 'OWNER/REPO', serverUrl = 'https://github.com'}: AppPlace): string {
  const [owner = ''] = repository.split('/')
  const permissions = APP_PERMISSIONS.map(([scope, level]) => `${scope.replace('-', '_')}=${level}`)
  const name = `merge-train-${owner}`.slice(0, NAME_LENGTH_MAX)
  const query = [
    `name=${name}`,
    `url=${serverUrl}/${repository}`,
    'public=false',
    'webhook_active=false',
    ...permissions
  ]
  return `${serverUrl}/organizations/${owner}/settings/apps/new?${query.join('&')}`
}

export function appSteps(place: AppPlace): string {
  const {repository = 'OWNER/REPO', branch} = place
  const environment = `repos/${repository}/environments/merge-train`
  const policy = (name: string, value: boolean): string => `-F 'deployment_branch_policy[${name}]=${value}'`
  return `Before you push: register the App, make its private key, and install it on the repository. For a personal account,
take "organizations/${repository.split('/')[0]}/" out of the link.
  ${registrationLink(place)}
Then store its client ID and key, where only ${shellWord(branch)} can read them:
  gh api -X PUT ${environment} ${policy('protected_branches', false)} ${policy('custom_branch_policies', true)}
  gh api ${environment}/deployment-branch-policies -f ${shellWord(`name=${branch}`)}
  gh variable set MERGE_TRAIN_CLIENT_ID -R ${repository} --env merge-train --body CLIENT_ID
  gh secret set MERGE_TRAIN_PRIVATE_KEY -R ${repository} --env merge-train < KEY.pem`
}
