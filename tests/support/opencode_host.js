// Stands in for OpenCode: loads the plugin as version 1 or 2 does, and plays one step for each line of stdin.
import { createInterface } from "node:readline"

const version = process.argv[2]
const directory = process.cwd()
const plugin = (await import(`${directory}/.opencode/plugins/ctxbox.js`)).default
const describe = async (id) => (id.includes("/") ? { parentID: id.split("/")[0], agent: id.split("/")[1] } : {})
const textOf = (parts) => parts.map((part) => part.text).join("\n")
const parts = (text) => [{ type: "text", text }]

async function first() {
  const client = { session: { get: async ({ path }) => ({ data: await describe(path.id) }) } }
  const hooks = await plugin.server({ directory, client })
  const emit = (type, properties) => hooks.event({ event: { type, properties } })
  const request = async (sessionID) => {
    const system = []
    await hooks["experimental.chat.system.transform"]({ sessionID }, { system })
    return system.join("\n")
  }
  const reply = (sessionID, text) => hooks["experimental.text.complete"]({ sessionID }, { text })
  return {
    request,
    reply,
    prompt: (sessionID, text) => hooks["chat.message"]({ sessionID }, { parts: parts(text) }),
    before: (sessionID, tool, args) => hooks["tool.execute.before"]({ sessionID, tool, callID: "c" }, { args }),
    async after(sessionID, tool, args, text, metadata) {
      const result = tool.includes("_") ? { content: parts(text) } : { output: text, metadata }
      await hooks["tool.execute.after"]({ sessionID, tool, args, callID: "c" }, result)
      return result.output ?? textOf(result.content)
    },
    fail: (sessionID, tool, input, error) =>
      emit("message.part.updated", { part: { sessionID, tool, state: { status: "error", input, error } } }),
    async compact(sessionID) {
      await hooks["experimental.session.compacting"]({ sessionID }, { context: [] })
      await request(sessionID)
      await reply(sessionID, "THE SUMMARY")
      await emit("session.compacted", { sessionID })
    },
  }
}

async function second() {
  const hooks = {}
  const hook = async (name, callback) => (hooks[name] = callback)
  let emit, handled
  async function* subscribe() {
    for (;;) {
      yield await new Promise((resolve) => (emit = resolve))
      handled()
    }
  }
  const session = { hook, get: ({ sessionID }) => describe(sessionID) }
  const servers = new Map([["ctxbox", {}], ["db", {}]])
  const editor = { get: (name) => servers.get(name), update: (name, change) => change(servers.get(name)) }
  const mcp = { transform: async (change) => change(editor) }
  await plugin.setup({ location: { directory }, session, mcp, tool: { hook }, event: { subscribe } })
  return {
    prompt: (sessionID, text) => hooks.prompt({ sessionID, prompt: { text } }),
    reply: (sessionID, text) =>
      new Promise((resolve) => ((handled = resolve), emit({ type: "session.text.ended", data: { sessionID, text } }))),
    before: (sessionID, tool, input) => hooks["execute.before"]({ sessionID, tool, input, id: "c" }),
    async after(sessionID, tool, input, text, metadata) {
      const event = { sessionID, tool, input, id: "c", status: "completed", result: { content: parts(text), metadata } }
      await hooks["execute.after"](event)
      return textOf(event.result.content)
    },
    fail: (sessionID, tool, input, message) =>
      hooks["execute.after"]({ sessionID, tool, input, id: "c", status: "error", error: { message } }),
    direct: async () => [...servers].filter(([, server]) => server.codemode === false).map(([name]) => name),
    compact: (sessionID) => hooks.compaction({ sessionID }),
    async send(sessionID, url, body) {
      const event = { sessionID, request: new Request(url, { method: "POST", headers: { "x-api-key": "key" }, body }) }
      await hooks["http.request"](event)
      return [event.request.url, event.request.headers.get("x-api-key"), await event.request.text()]
    },
    async request(sessionID) {
      const system = []
      await hooks.context({ sessionID, system })
      return textOf(system)
    },
  }
}

const steps = await (version === "1" ? first() : second())
for await (const line of createInterface({ input: process.stdin })) {
  const [step, ...given] = JSON.parse(line)
  console.log(JSON.stringify(await steps[step](...given).then((text) => ({ text }), (error) => ({ denial: error.message }))))
}
