/** Tells whether a time falls in one of the policy's freeze windows, during which nothing lands. */
import type {FreezeWindow, Weekday} from '../../policy/policy.js'

const DAYS: Weekday[] = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun']

function wallClock(nowMs: number, timeZone: string): {day: number; minute: number} {
  const options = {timeZone, weekday: 'short', hour: 'numeric', minute: 'numeric', hourCycle: 'h23'} as const
  const parts = new Intl.DateTimeFormat('en-US', options).formatToParts(nowMs)
  const part = (type: string): string => parts.find(each => each.type === type)?.value.toLowerCase() ?? ''
  return {day: DAYS.indexOf(part('weekday') as Weekday), minute: Number(part('hour')) * 60 + Number(part('minute'))}
}

/** The first window that is in force at this time. */
export function openWindow(windows: readonly FreezeWindow[], nowMs: number): FreezeWindow | undefined {
  return windows.find(({days, fromMinute, toMinute, timeZone}) => {
    const {day, minute} = wallClock(nowMs, timeZone)
    const startsOn = (index: number): boolean => days.length === 0 || days.some(name => name === DAYS.at(index))
    if (fromMinute < toMinute) return startsOn(day) && minute >= fromMinute && minute < toMinute
    // The window runs past midnight, and belongs to the day on which it starts.
    return (startsOn(day) && minute >= fromMinute) || (startsOn(day - 1) && minute < toMinute)
  })
}
