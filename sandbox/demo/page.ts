// Renders the recorded comments and dashboard as one HTML page, much as GitHub would. It loads nothing from elsewhere.
import MarkdownIt from 'markdown-it'
import type {PullHandle} from '../index.js'
import type {Recorder, Version} from './recorder.js'

const STYLE = `
body { max-width: 56rem; margin: 2rem auto; padding: 0 1rem; font: 15px/1.5 system-ui, sans-serif; color: #1f2328 }
a { color: #0969da; text-decoration: none }
h2 { margin-top: 2.5rem }
h3 { margin: 1rem 0 }
code { padding: .15em .35em; border-radius: 5px; background: #eff1f3; font-size: 85%; overflow-wrap: anywhere }
pre { padding: 1rem; border-radius: 6px; background: #f6f8fa; overflow-x: auto }
pre code { padding: 0; background: none }
table { display: block; border-collapse: collapse; overflow-x: auto }
th, td { padding: .35rem .8rem; border: 1px solid #d1d9e0; text-align: left }
blockquote { margin: 1rem 0; padding: 0 1rem; border-left: 4px solid #d1d9e0 }
details { margin: .75rem 0 }
summary { cursor: pointer }
article { margin: 1rem 0; padding: 0 1rem; border: 1px solid #d1d9e0; border-radius: 6px }
article > header { margin: 0 -1rem; padding: .5rem 1rem; border-bottom: 1px solid #d1d9e0; background: #f6f8fa }
article > header, .aside > summary, h2 small { color: #59636e; font-size: 13px; font-weight: normal }
.train { display: flex; flex-wrap: wrap; align-items: center; margin: 1rem 0 }
.train span { padding: .4rem .8rem; border: 1px solid #8c959f; border-radius: 4px; text-align: center }
.train span:first-child { border-radius: 1rem }
.train hr { width: 1rem; margin: 0; border: 0; border-top: 2px solid #59636e }
`

const markdown = new MarkdownIt({html: true})
const {escapeHtml} = markdown.utils

/** GitHub draws the dashboard's Mermaid chart. That is one row of boxes, which takes no library. */
function drawTrain(chart: string): string {
  const styles = new Map(
    [...chart.matchAll(/classDef (\w+) fill:(#\w+),stroke:(#\w+)/g)].map(([, name, fill, stroke]) => [
      name,
      `background: ${fill}; border-color: ${stroke}`
    ])
  )
  const boxes = [...chart.matchAll(/\["(.*?)"\]\)?(?::::(\w+))?/g)].map(
    ([, label = '', name]) => `<span style="${styles.get(name) ?? ''}">${label.replace(/#(\d+);/g, '&#$1;')}</span>`
  )
  return `<div class="train">${boxes.join('<hr>')}</div>`
}

markdown.renderer.rules.fence = (tokens, index) => {
  const {info, content = ''} = tokens[index] ?? {}
  return info === 'mermaid' ? drawTrain(content) : `<pre><code>${escapeHtml(content)}</code></pre>`
}
markdown.renderer.rules.text = (tokens, index) =>
  escapeHtml(tokens[index]?.content ?? '').replace(/#(\d+)/g, '<a href="#pull-$1">#$1</a>')
// The runs were on the stand-in, which is gone by the time that the page is read.
markdown.renderer.rules.link_open = () => '<a title="On GitHub, this opens the run.">'

const aside = (summary: string, html: string): string =>
  `<details class="aside"><summary>${summary}</summary>${html}</details>`

function card({atMs, markdown: source}: Version): string {
  const header = `<header>merge-train, at ${new Date(atMs).toISOString().slice(11, 19)} UTC</header>`
  return `<article>${header}${markdown.render(source)}${aside('Markdown', `<pre>${escapeHtml(source)}</pre>`)}</article>`
}

/** The last version, below the earlier ones, which are folded. */
function history(versions: readonly Version[]): string {
  const cards = versions.map(card)
  const last = cards.pop() ?? ''
  return (cards.length > 0 ? aside(`What this said before it was edited (${cards.length})`, cards.join('')) : '') + last
}

function thread(recorder: Recorder, {number, title, state}: PullHandle): string {
  const heading = `<h2>#${number} ${escapeHtml(title)} <small>${state}</small></h2>`
  return `<section id="pull-${number}">${heading}${recorder.threadOf(number).map(history).join('')}</section>`
}

/** The version whose picture has the most colours. */
function liveliest(versions: readonly Version[]): Version | undefined {
  const colours = (version: Version): number => version.markdown.split('classDef').length
  return versions.toSorted((a, b) => colours(b) - colours(a))[0]
}

export function pageOf(recorder: Recorder): string {
  const {repo, dashboard} = recorder
  const title = `merge-train on ${escapeHtml(repo.model.fullName)}`
  const running = liveliest(dashboard)
  return [
    `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">`,
    `<title>${title}</title><style>${STYLE}</style><h1>${title}</h1>`,
    '<p>The dashboard and the comments, word for word as the train wrote them on the GitHub stand-in.</p>',
    `<section id="running"><h2>The dashboard, while the train ran</h2>${running ? card(running) : ''}</section>`,
    ...repo.pulls().map(pull => thread(recorder, pull)),
    `<section id="at-rest"><h2>The dashboard, at the end</h2>${history(dashboard)}</section></html>\n`
  ].join('\n')
}
