/** Reads the lines that another process appends to a file. */
import {open, stat} from 'node:fs/promises'
import {unlessMissing} from '../files.js'

/** Returns a function that gives the whole lines added since it was last called, or since now. */
export async function follow(path: string): Promise<() => Promise<string[]>> {
  const sizeNow = async (): Promise<number> => (await stat(path).catch(unlessMissing))?.size ?? 0
  let position = await sizeNow()
  return async () => {
    const size = await sizeNow()
    if (size < position) position = 0
    if (size === position) return []
    const file = await open(path)
    const {buffer, bytesRead} = await file
      .read({buffer: Buffer.alloc(size - position), position})
      .finally(() => file.close())
    const whole = buffer.subarray(0, buffer.subarray(0, bytesRead).lastIndexOf('\n') + 1)
    position += whole.length
    return whole.toString().split('\n').slice(0, -1)
  }
}
