// ctxbox: `ctxbox init` maintains this file.
//
// When Claude Code is about to compact, this asks `ctxbox fold` for a shorter conversation. All rules are there.
// Whenever that command gives no plan, Claude Code goes on as it would without this file.
// `fold = false` in .ctxbox.toml turns it off.

const PROGRAM = "ctxbox"
const VERSION = 1 // of what the two say to each other
const READ_TOOL = "mcp__ctxbox__ctx_read"
const INDEX_ID = "toolu_ctxbox_"
const START_WAIT_MS = 5000
const FOLD_WAIT_MS = 30000
const LEAST_WINDOW = 100000 // Claude Code's own least. With it, the next request of a long conversation compacts

let session // the id for which `asked` holds; it changes at /clear, /resume and /branch
let asked = Promise.resolve({}) // the sizes at which to fold
let isAttended = false
let hasBegun = false
let mayLower = true // false from a failed fold until one succeeds
let mayFoldEarly = true // the same, for a fold ahead of the window
let ownWindow // Claude Code's, or the user's: what folding's gain is measured against
let usualWindow // ours while no early fold is due; undefined where Claude Code's own applies
const rowsAfterLastFold = new Map() // by subagent, and under undefined for the main conversation
const unfolded = new Set() // running subagents that could not be folded. All share one window

export function register(on) {
  on("session.start", async ($, e, next) => {
    isAttended = e.isInteractive
    await followSession($)
    return next(e)
  })

  // The window is set here and not in the settings, so that a session without this mod never compacts earlier.
  on("prompt.submit", async ($, e, next) => {
    if (!e.turnId) await chooseWindow($)
    return next(e)
  })

  // For a first turn that no prompt started. Claude Code does not wait for this hook, so it cannot serve for all.
  on("turn.start", async ($, e, next) => {
    if (!hasBegun) await chooseWindow($)
    return next(e)
  })

  on("turn.complete", async ($, e, next) => {
    if (unfolded.delete(e.agentId)) await setWindow($, currentWindow())
    return next(e)
  })

  on("session.end", async ($, e, next) => {
    await setWindow($, undefined)
    return next(e)
  })

  on("session.compact", async ($, e, next) => {
    if (e.instructions) return next(e) // the user asked for a particular summary
    if (e.trigger === "precompute") {
      const willFold = (await asked).window && mayLower
      return willFold ? { skip: "ctxbox folds when the context is full" } : next(e)
    }
    const window = await ourWindow($)
    const isEarly = window === LEAST_WINDOW && !e.agentId
    if (window) await setWindow($, currentWindow())
    const answer = await fold($, e, isEarly).catch(() => ({}))
    rowsAfterLastFold.set(e.agentId, answer.messages?.length)
    if (answer.messages) {
      if (!e.agentId) mayLower = mayFoldEarly = true
      await setWindow($, currentWindow())
      return { messages: answer.summary ? await withSummary(answer.messages, e, next) : answer.messages }
    }
    if (e.trigger !== "auto" || !window) return next(e)
    if (e.agentId) unfolded.add(e.agentId)
    else if (isEarly) mayFoldEarly = false
    else mayLower = false
    await setWindow($, currentWindow())
    return { skip: "ctxbox did not fold, and Claude Code's own limit is not reached" }
  }).catch(async ($, e, next) => {
    mayLower = false
    const window = await ourWindow($)
    await setWindow($, undefined)
    return window && e.trigger === "auto" ? { skip: "ctxbox failed, so Claude Code's own limit applies" } : next(e)
  })
}

async function followSession($) {
  const id = await $.session.id()
  if (id === session) return
  session = id
  rowsAfterLastFold.clear()
  hasBegun = false
  mayLower = mayFoldEarly = true
  asked = ask($, { event: "start" }, START_WAIT_MS)
}

// A fork's earlier folds belong to its parent, and would expire with it.
async function keepInherited($) {
  const calls = (await $.session.messages()).flatMap((row) => row.toolUses)
  const index = calls.findLast((call) => call.tool_use_id.startsWith(INDEX_ID))?.text
  if (index) await ask($, { event: "inherit", index }, START_WAIT_MS)
}

function currentWindow() {
  return mayLower && !unfolded.size ? usualWindow : undefined
}

async function chooseWindow($) {
  await followSession($)
  const isFirstTurn = !hasBegun
  hasBegun = true
  const settings = await asked
  if (isFirstTurn && settings.window) $.session.waitUntil(keepInherited($))
  await setWindow($, (usualWindow = undefined))
  unfolded.clear() // in case one ended unheard
  if (!settings.window) return
  const { context, promptCache } = await $.session.usage({ breakdown: "summary" })
  const { autocompactSource, rawMaxTokens } = context.breakdown
  ownWindow = rawMaxTokens
  const isUsersChoice =
    ["env", "settings"].includes(autocompactSource) || (await $.env.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"))
  if (isUsersChoice || !autocompactSource) return
  if (rawMaxTokens > settings.window) usualWindow = settings.window
  const dueAt = promptCache?.isWarm === false ? settings.whenCold : settings.betweenTurns
  const isDue = context.tokens > dueAt || (settings.isOverdue && isFirstTurn)
  const mayForce = mayLower && mayFoldEarly && rawMaxTokens > LEAST_WINDOW
  await setWindow($, isDue && mayForce ? LEAST_WINDOW : currentWindow())
}

// A second variable marks the window as ours, for a reloaded mod and for a Claude Code that this one starts.
async function ourWindow($) {
  const marked = await $.env.get("CTXBOX_WINDOW")
  return marked && marked === (await $.env.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW")) ? Number(marked) : undefined
}

async function setWindow($, tokens) {
  if (!tokens && !(await ourWindow($))) return
  await $.env.set("CTXBOX_WINDOW", tokens?.toString())
  await $.env.set("CLAUDE_CODE_AUTO_COMPACT_WINDOW", tokens?.toString())
}

async function fold($, e, isEarly) {
  const { breakdown } = (await $.session.usage({ breakdown: "summary" })).context
  const reading = await $.tool.check({ tool: READ_TOOL, input: {} }).catch(() => ({ decision: "missing" }))
  const request = {
    event: "compact",
    subagent: e.agentId ?? "",
    subagentType: (await $.agent.list()).find((agent) => agent.id === e.agentId)?.type ?? "",
    permission: reading.decision,
    isAttended,
    isEarly,
    trigger: e.trigger,
    rowsAfterLastFold: rowsAfterLastFold.get(e.agentId) ?? 0,
    window: breakdown.rawMaxTokens,
    ownWindow,
    categories: breakdown.categories,
    rows: e.messages.map((row) => ({
      role: row.role,
      text: row.text,
      toolUses: row.toolUses.map(({ tool_use_id, tool, input }) => ({ tool_use_id, tool, input })),
      toolResults: (row.toolResults ?? []).map(({ tool_use_id, isError }) => ({ tool_use_id, isError })),
    })),
    // Only this view shows what travels with a row, such as words that the user typed in mid-turn.
    messages: (await $.session.messages({ as: "api", agentId: e.agentId })).map(({ role, content }) => ({
      role,
      content: withoutBulk(content),
    })),
  }
  const answer = await ask($, request, FOLD_WAIT_MS)
  // A number keeps that row as Claude Code has it. Anything else is a row to build.
  const messages = answer.plan?.map((row) => (typeof row === "number" ? e.messages[row] : row))
  return messages?.length && messages.every((row) => row?.role) ? { messages, summary: answer.summary } : {}
}

function withoutBulk(content) {
  if (typeof content === "string") return [{ type: "text", text: content }]
  return content.map(({ type, text, tool_use_id, content, source }) => ({
    type,
    text,
    tool_use_id,
    content: type === "tool_result" ? withoutBulk(content ?? []) : undefined,
    media_type: source?.media_type,
  }))
}

// The summary goes just before the index, and so after any older one, which the next fold takes out.
async function withSummary(messages, e, next) {
  const summary = (await next(e).catch(() => ({}))).messages?.[0]?.text
  const at = messages.findLastIndex((row) => row.toolUses.some((call) => call.tool_use_id.startsWith(INDEX_ID)))
  return summary ? messages.toSpliced(at, 0, { role: "user", text: summary, toolUses: [] }) : messages
}

// The command's answer, or an empty one if it is missing, fails, hangs, or is of another version.
async function ask($, request, timeoutMs) {
  try {
    const about = { version: VERSION, session: await $.session.id(), folder: await $.session.root() }
    const run = await $.process.run([PROGRAM, "fold"], { stdin: JSON.stringify({ ...about, ...request }), timeoutMs })
    const answer = JSON.parse(run.stdout)
    if (answer.notice) $.ui.log(answer.notice)
    return run.exitCode === 0 && answer.version === VERSION ? answer : {}
  } catch (error) {
    $.ui.log(`no answer from ${PROGRAM}: ${error.message}`, { to: "debug" })
    return {}
  }
}
