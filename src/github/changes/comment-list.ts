/** Reads the repository's comments in the order in which they were last written, from a position that only advances. */
import {z} from 'zod'
import type {Api} from '../api/client.js'
import {markerIn} from '../pulls/marker.js'
import {commandIn} from '../pulls/parse-command.js'

const PAGE_SIZE = 100
/** GitHub's times are whole seconds. A read starts one early, so that it misses no comment of the same second. */
const SECOND_MS = 1000

const commentSchema = z
  .object({
    id: z.number(),
    body: z.string().default(''),
    user: z.object({login: z.string()}).nullable(),
    html_url: z.string(),
    issue_url: z.string(),
    created_at: z.string(),
    updated_at: z.string()
  })
  .transform(comment => ({
    id: comment.id,
    by: comment.user?.login ?? 'ghost',
    number: Number(comment.issue_url.split('/').at(-1)),
    isOnPull: /\/pull\/\d+#/.test(comment.html_url),
    createdAtMs: Date.parse(comment.created_at),
    /** When it was last written. */
    atMs: Date.parse(comment.updated_at),
    marker: markerIn(comment.body),
    command: markerIn(comment.body) ? undefined : commandIn(comment.body)
  }))
export type Comment = z.output<typeof commentSchema>

/** `page` is set only where more than a page of comments was written at `sinceMs`, so that time cannot tell them apart. */
export interface Position {
  sinceMs: number
  page?: number
}

export interface CommentPage {
  comments: Comment[]
  at: Position
  /** Absent on the last page. */
  next?: Position
}

async function fetchComments(api: Api, sinceMs: number, page: number): Promise<Comment[]> {
  const since = new Date(sinceMs).toISOString().replace(/\.\d+Z$/, 'Z')
  const params = {since, sort: 'updated', direction: 'asc', per_page: PAGE_SIZE, page}
  return api.get('GET /issues/comments', params, z.array(commentSchema))
}

const isTied = (comment: Comment | undefined, {sinceMs}: Position): boolean =>
  comment !== undefined && comment.atMs <= sinceMs + SECOND_MS

export async function fetchPage(api: Api, at: Position): Promise<CommentPage> {
  const {sinceMs, page = 1} = at
  const comments = await fetchComments(api, sinceMs, page)
  const last = comments[PAGE_SIZE - 1]
  const next = last && (isTied(last, at) ? {sinceMs, page: page + 1} : {sinceMs: last.atMs - SECOND_MS})
  return {comments, at, next}
}

/**
 * The page at a position that an earlier step saved. Comments leave a page when they are edited or deleted, and later
 * ones move up. So its number holds only while the page before still ends at the position's time.
 */
export async function resumeAt(api: Api, {sinceMs, page = 1}: Position): Promise<CommentPage> {
  const before = page > 1 ? await fetchComments(api, sinceMs, page - 1) : []
  return fetchPage(api, isTied(before[PAGE_SIZE - 1], {sinceMs}) ? {sinceMs, page} : {sinceMs})
}
