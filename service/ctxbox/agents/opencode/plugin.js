// ctxbox: `ctxbox init` maintains this file.
// It hands OpenCode's events to ctxbox-hook and applies the answers. Without that program it does nothing.
import { spawn } from "node:child_process"
import { existsSync } from "node:fs"
import { dirname, join } from "node:path"

const HOOK = "ctxbox-hook"
const IS_GLOBAL = false // true in the copy that serves every project
const TIMEOUT_MS = 10_000
const MAX_REMEMBERED = 1000
const MAX_NESTING = 8
const GATEWAY = process.env.CTXBOX_GATEWAY // set by `ctxbox wrap`
const FOLD_TIMEOUT_MS = 120_000

function callHook(event) {
  return new Promise((resolve) => {
    const child = spawn(HOOK, ["opencode"], { stdio: ["pipe", "pipe", "ignore"], windowsHide: true })
    const timer = setTimeout(() => (child.kill(), finish("")), TIMEOUT_MS)
    const finish = (reply) => (clearTimeout(timer), resolve(reply))
    let reply = ""
    child.on("error", () => finish("")).on("close", () => finish(reply))
    child.stdout.setEncoding("utf8").on("data", (part) => (reply += part))
    child.stdin.on("error", () => {}).end(JSON.stringify(event))
  }).then(JSON.parse).catch(() => ({}))
}

// The request with its old tool calls folded away. Only its body goes to the gateway, so no credential does.
async function folded(request, { session_id, agent_id }) {
  const answer = await fetch(GATEWAY + new URL(request.url).pathname, {
    method: "POST",
    headers: { "x-opencode-session": session_id, "x-opencode-subagent": agent_id ?? session_id },
    body: await request.clone().arrayBuffer(),
    signal: AbortSignal.timeout(FOLD_TIMEOUT_MS),
  })
  if (answer.status !== 200) return request
  const headers = new Headers(request.headers)
  headers.delete("content-length")
  return new Request(request, { headers, body: await answer.arrayBuffer() })
}

function remember(map, key, value) {
  map.set(key, value)
  if (map.size > MAX_REMEMBERED) map.delete(map.keys().next().value)
  return value
}

const isText = (part) => part?.type === "text"
const textOf = (content) => (Array.isArray(content) ? content.filter(isText).map((part) => part.text).join("\n") : content)
const asParts = (content) => (Array.isArray(content) ? content : [{ type: "text", text: content ?? "" }])
const toolName = (tool) => (tool.includes("_") && tool !== "apply_patch" ? `mcp_${tool}` : tool)

// What both versions of OpenCode share. `describe` looks a session up, and `warn` shows the user a message.
function conversations(directory, describe, warn) {
  const sessions = new Map()
  const advice = new Map()

  // A subagent has a session of its own, and its events belong to the conversation at the top.
  async function open(id) {
    const lookUp = (id) => Promise.resolve(id).then(describe).then((found) => found?.data ?? found ?? {}, () => ({}))
    const own = await lookUp(id)
    let root = id
    for (let info = own, depth = 0; info.parentID && depth < MAX_NESTING; depth++) info = await lookUp((root = info.parentID))
    const fields = { session_id: root, cwd: own.location?.directory ?? own.directory ?? directory }
    if (root !== id) return { fields: { ...fields, agent_id: id, agent_type: own.agent } }
    const session = { fields }
    await ask(session, "SessionStart", { source: "resume" }) // a new one gets no snapshot
    return session
  }

  async function ask(session, event, fields) {
    const answer = await callHook({ ...session.fields, hook_event_name: event, ...fields })
    if (answer.systemMessage) Promise.resolve(answer.systemMessage).then(warn).catch(() => {})
    if (!answer.restores) return answer
    session.snapshot = answer.context // if the server was away, it comes with a later event
    return { ...answer, context: undefined }
  }

  const find = (id) => sessions.get(id) ?? remember(sessions, id, open(id))
  const call = (tool, input) => ({ tool_name: toolName(tool), tool_input: input })

  return {
    knows: (id) => sessions.has(id),
    fold: async (id, request) => folded(request, (await find(id)).fields).catch(() => request),
    async prompted(id, prompt, agent) {
      const session = await find(id)
      if (session.fields.agent_id) session.fields.agent_type ??= agent
      else session.note = (await ask(session, "UserPromptSubmit", { prompt })).context
    },
    async replied(id, text) {
      const session = await find(id)
      if (!session.fields.agent_id && !session.compacting) await ask(session, "Stop", { last_assistant_message: text })
    },
    async before(id, callID, tool, input) {
      if (!/^(bash|shell|read|ctxbox_.+)$/.test(tool)) return
      const answer = await ask(await find(id), "PreToolUse", call(tool, input))
      if (answer.denial) throw new Error(answer.denial)
      if (answer.context) remember(advice, callID, answer.context)
    },
    // Returns the content to show instead, if any.
    async after(id, callID, tool, input, content, facts, replaceable) {
      const parts = asParts(content)
      const answer = await ask(await find(id), "PostToolUse", {
        ...call(tool, input),
        tool_response: { output: textOf(parts), exit: facts?.exit, existed: facts?.existed ?? facts?.exists },
        replaceable: replaceable && parts.every(isText),
      })
      const added = advice.has(callID) ? asParts(advice.get(callID)) : []
      advice.delete(callID)
      if (answer.output || added.length) return [...asParts(answer.output || parts), ...added]
    },
    async failed(id, tool, input, error) {
      if (!String(error).includes("ctxbox: not run")) await ask(await find(id), "PostToolUseFailure", { ...call(tool, input), error })
    },
    async compacting(id) {
      const session = await find(id)
      session.stale = session.compacting = !session.fields.agent_id
    },
    async compacted(id) {
      if (sessions.has(id)) (await find(id)).compacting = false
    },
    // Text added to a request is gone by the next, so each request gets the same snapshot until the next compaction.
    async context(id) {
      const session = await find(id)
      if (session.stale) {
        session.stale = false
        await ask(session, "SessionStart", { source: "compact" })
      }
      return [session.snapshot, session.note].filter(Boolean)
    },
  }
}

// OpenCode loads both copies, so the user's leaves a project to its own.
function isLeftToProject(folder) {
  if (!IS_GLOBAL) return false
  if (existsSync(join(folder, ".opencode/plugins/ctxbox.js"))) return true
  return !existsSync(join(folder, ".git")) && dirname(folder) !== folder && isLeftToProject(dirname(folder))
}

async function server({ directory, client }) {
  if (isLeftToProject(directory)) return {}
  const toast = (message) => client.tui.showToast({ body: { message, variant: "warning" } })
  const ours = conversations(directory, (id) => client.session.get({ path: { id } }), toast)
  return {
    "chat.message": ({ sessionID, agent }, { parts }) => ours.prompted(sessionID, textOf(parts.filter((part) => !part.synthetic)), agent),
    "tool.execute.before": ({ sessionID, callID, tool }, { args }) => ours.before(sessionID, callID, tool, args),
    async "tool.execute.after"({ sessionID, callID, tool, args }, result) {
      if (!result) return
      const isMcp = Array.isArray(result.content)
      const content = await ours.after(sessionID, callID, tool, args, isMcp ? result.content : result.output, result.metadata, !result.isError)
      if (content) Object.assign(result, isMcp ? { content } : { output: textOf(content) })
    },
    "experimental.text.complete": ({ sessionID }, { text }) => ours.replied(sessionID, text),
    "experimental.session.compacting": ({ sessionID }) => ours.compacting(sessionID),
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      if (sessionID) system.push(...(await ours.context(sessionID)))
    },
    async event({ event: { type, properties } }) {
      const part = type === "message.part.updated" ? properties.part : undefined
      if (part?.state?.status === "error") await ours.failed(part.sessionID, part.tool, part.state.input, part.state.error)
      if (type === "session.compacted" || type === "session.idle") await ours.compacted(properties.sessionID) // a summary is no reply
    },
  }
}

async function setup(ctx) {
  if (isLeftToProject(ctx.location.directory)) return
  const ours = conversations(ctx.location.directory, (sessionID) => ctx.session.get({ sessionID }), console.warn)
  // Code mode would leave our tools to be found from a script, and a model that cannot call ctx_read is never folded.
  await ctx.mcp?.transform((servers) => {
    if (servers.get("ctxbox")) servers.update("ctxbox", (server) => void (server.codemode ??= false))
  })
  await ctx.session.hook("prompt", (event) => ours.prompted(event.sessionID, event.prompt?.text))
  await ctx.session.hook("compaction", (event) => ours.compacting(event.sessionID))
  await ctx.session.hook("context", async (event) => {
    await ours.compacted(event.sessionID)
    event.system.push(...(await ours.context(event.sessionID)).flatMap(asParts))
  })
  if (GATEWAY) {
    await ctx.session.hook("http.request", async (event) => {
      event.request = await ours.fold(event.sessionID, event.request)
    })
  }
  await ctx.tool.hook("execute.before", (event) => ours.before(event.sessionID, event.id, event.tool, event.input))
  await ctx.tool.hook("execute.after", async (event) => {
    const { sessionID, id, tool, input, result } = event
    if (event.status === "error") return ours.failed(sessionID, tool, input, event.error?.message)
    const facts = { existed: result.output?.existed, exit: result.output?.exit, ...result.metadata }
    // An MCP tool's result goes to the model's own script, in code mode, which needs all of it.
    const content = await ours.after(sessionID, id, tool, input, result.content, facts, tool === "shell")
    if (content) event.result = { ...result, content }
  })
  const stop = new AbortController()
  const listen = async () => {
    for await (const { type, data } of ctx.event.subscribe({ signal: stop.signal })) {
      // The stream also carries other projects' sessions, which no hook of this plugin has opened.
      if (type === "session.text.ended" && ours.knows(data.sessionID)) await ours.replied(data.sessionID, data.text)
    }
  }
  listen().catch(() => {})
  return () => stop.abort()
}

export default { id: IS_GLOBAL ? "ctxbox-global" : "ctxbox", server, setup }
