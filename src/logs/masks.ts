/** Replaces with `*` what differs from run to run, and what looks like a credential. */

const TEMP_FOLDER = /(\/tmp|\/var\/folders\/[^/\s]{1,8}\/[^/\s]{1,64}\/T|\\Temp|\/_temp)([\\/])[^\\/\s'"]+/g
const UUID = /\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/gi
const TIME = /\b\d{4}-\d\d-\d\d[T _]\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:?\d\d)?|(?<!\d)1\d{9}(?:\d{3}){0,3}(?!\d)/g
const ADDRESS = /(?<=0x)[0-9a-f]{8,16}\b|(?<=[\w;]@)[0-9a-f]{6,8}(?![\w.])/g
const PORT = /(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):\d+/g

const URL_USER = /(?<=:\/\/)[^\s/]+(?=@)/g
const URL_QUERY = /(?<=[?&][\w-]{1,40}=)[^\s&]+/g
const ASSIGNED = /((?:pass(?:word|wd)?|secret|token|api[_-]?key)(?:["']?=|["']: ?)|\bBearer (?=\S{16}))\S+/gi
const KNOWN_TOKEN = /(?<![a-zA-Z\d])(?:gh[pousr]_|github_pat_|npm_|[sr]k_live_|sk-|xox[a-z]-|AKIA|ASIA|eyJ)[\w.-]{16,}/g
const LONG_WORD = /[a-zA-Z\d]{16,}/g
const WORD_PART = /[A-Z]?[a-z]+|[A-Z]+|\d+/g

/** Random text changes between digits, capitals and small letters far more often than a name in camel case does. */
const looksRandom = (word: string): boolean => word.length < 2.75 * (word.match(WORD_PART)?.length ?? 0)

export function maskVarying(text: string): string {
  return text
    .replace(TEMP_FOLDER, '$1$2*')
    .replace(UUID, '*')
    .replace(LONG_WORD, word => (looksRandom(word) ? '*' : word))
    .replace(TIME, '*')
    .replace(ADDRESS, '*')
    .replace(PORT, '$1:*')
}

/** GitHub hides the secrets that it knows. This is for others, and goes by their looks alone. */
export function maskCredentials(text: string): string {
  return text.replace(URL_USER, '*').replace(URL_QUERY, '*').replace(ASSIGNED, '$1*').replace(KNOWN_TOKEN, '*')
}
