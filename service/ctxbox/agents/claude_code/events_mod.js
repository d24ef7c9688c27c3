// ctxbox: `ctxbox init` maintains this file.
//
// This hands the events of tool calls to a `ctxbox-hook` that stays for the turn, so that no call waits for Python
// to start. The hooks in the settings remain, and take every event that this file does not.

const PROGRAM = "ctxbox-hook"
const ASKED_BEFORE = /^(Bash|Read|mcp__ctxbox__.*)$/
const MAX_IDLE = 3

const idle = [] // running programs. Each answers one event at a time, so parallel calls get one each
const agentTypes = new Map() // by subagent, and under undefined for the main conversation
const callers = new Map() // the subagent of each running call
let hasFailed = false // from a failure until the next prompt
let passing = 0 // the events that are on their way through the settings' hooks

export function register(on) {
  on("classic.UserPromptSubmit", async ($, e, next) => {
    agentTypes.set(e.agent_id, e.agent_type)
    hasFailed = false
    if (!idle.length) await start($).then((token) => idle.push(token), () => {})
    return next(e)
  })

  on("classic.SubagentStart", ($, e, next) => {
    agentTypes.set(e.agent_id, e.agent_type)
    return next(e)
  })

  // The next turn gets a new program, and with it any new environment or release.
  on("turn.complete", async ($, e, next) => {
    if (!e.agentId) await Promise.all(idle.splice(0).map((token) => retire($, token)))
    return next(e)
  })

  // Only this event says whose call it is. PreToolUse fires inside it.
  on("tool.call", async ($, e, next) => {
    callers.set(e.tool_use_id, e.agentId)
    try {
      return await next(e)
    } finally {
      callers.delete(e.tool_use_id)
    }
  })

  on("classic.PreToolUse", async ($, e, next) => {
    const { tool, tool_use_id, ...input } = e
    if (!ASKED_BEFORE.test(tool)) return next(e)
    const subagent = callers.get(tool_use_id)
    const event = {
      hook_event_name: "PreToolUse",
      session_id: await $.session.id(),
      cwd: await $.session.cwd(),
      agent_id: subagent,
      agent_type: agentTypes.get(subagent),
      tool_name: tool,
      tool_use_id,
      tool_input: input,
    }
    return carry($, event, e, next)
  })
  on("classic.PostToolUse", ($, e, next) => carry($, e, e, next))
  on("classic.PostToolUseFailure", ($, e, next) => carry($, e, e, next))
}

async function carry($, event, e, next) {
  if (hasFailed) return next(e)
  passing += 1
  try {
    const reply = await ask($, event).catch((error) => giveUp($, error))
    if (reply.systemMessage) $.ui.log(reply.systemMessage)
    return merged(await next(e), reply.hookSpecificOutput ?? {})
  } finally {
    passing -= 1
    if (!passing) await $.env.set("CTXBOX_CARRIED", undefined)
  }
}

// While the variable names the session, our hook in the settings leaves tool calls alone.
async function ask($, event) {
  const { deny } = await $.env.set("CTXBOX_CARRIED", event.session_id)
  if (deny) throw new Error(deny)
  const token = idle.pop() ?? (await start($))
  try {
    await $.process.send({ token, text: `${await $.session.root()}\0${JSON.stringify(event)}\n` })
    const reply = JSON.parse(await readLine($, token))
    if (idle.length < MAX_IDLE) idle.push(token)
    else await retire($, token)
    return reply
  } catch (error) {
    await $.process.close({ token }).catch(() => {})
    throw error
  }
}

async function giveUp($, error) {
  hasFailed = true
  await $.env.set("CTXBOX_CARRIED", undefined)
  $.ui.log(`no answer from ${PROGRAM}: ${error.message}`, { to: "debug" })
  return {}
}

// Another hook's refusal or replacement stands.
function merged(theirs, ours) {
  const result = { ...theirs }
  if (ours.additionalContext) result.additionalContext = [...(theirs?.additionalContext ?? []), ours.additionalContext]
  if (ours.updatedToolOutput && !result.updatedMCPToolOutput) result.updatedToolOutput ??= ours.updatedToolOutput
  if (ours.permissionDecision !== "deny" || result.deny) return result
  return { deny: ours.permissionDecisionReason, additionalContext: result.additionalContext }
}

async function start($) {
  return (await $.process.open({ argv: [PROGRAM, "--stay", "claude-code"] })).token
}

async function readLine($, token) {
  let line = ""
  while (!line.endsWith("\n")) {
    const piece = await $.process.read({ token })
    if (piece.exit) throw new Error("it has ended")
    if (piece.stream === "stdout") line += piece.text
  }
  return line
}

// The program ends with its input. Closing it instead would also kill a delivery that it has under way.
async function retire($, token) {
  await $.process.end({ token }).then(() => readLine($, token)).catch(() => {})
}
