const STYLES = {bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36}

export type Style = keyof typeof STYLES

export interface Line {
  text: string
  style?: Style
}

/** Lines that scroll and, on a terminal, a panel below them that is drawn afresh. */
export class Screen {
  private readonly isLive: boolean
  private readonly hasColour: boolean
  private panel: Line[] = []
  private drawn = 0

  constructor(
    private readonly stream: NodeJS.WriteStream,
    env: NodeJS.ProcessEnv
  ) {
    this.isLive = stream.isTTY && env.TERM !== 'dumb'
    this.hasColour = this.isLive && !env.NO_COLOR
  }

  print(text = '', style?: Style): void {
    this.draw(this.paint({text, style}))
  }

  show(panel: Line[]): void {
    this.panel = panel
    this.draw('')
  }

  private paint({text, style}: Line): string {
    return style && this.hasColour ? `\x1b[${STYLES[style]}m${text}\x1b[0m\n` : `${text}\n`
  }

  private draw(scrolled: string): void {
    if (!this.isLive) return void this.stream.write(scrolled)
    const erase = this.drawn > 0 ? `\x1b[${this.drawn}A\x1b[J` : ''
    // A panel that wraps or scrolls could not be erased by its number of lines.
    const [width, height] = [(this.stream.columns || 80) - 1, (this.stream.rows || 24) - 1]
    const lines = this.panel.slice(0, height).map(line => this.paint({...line, text: line.text.slice(0, width)}))
    this.drawn = lines.length
    this.stream.write(erase + scrolled + lines.join(''))
  }
}
