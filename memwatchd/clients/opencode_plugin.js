// Written by `memwatchd connect opencode`, and removed by `memwatchd disconnect opencode`.
// It decides nothing: it hands each event to memwatchd, and does what the reply says.
import { execFile } from "node:child_process"
import { setTimeout as sleep } from "node:timers/promises"

const { command, tools, timeout } = SETTINGS

export const Memwatchd = async ({ client, directory }) => {
  const parents = new Map()
  const briefings = new Map()
  const main = (id) => (parents.has(id) ? main(parents.get(id)) : id)
  const quietly = (action) => Promise.resolve().then(action).catch(() => undefined)

  const run = (payload) =>
    new Promise((resolve) => {
      const options = { timeout, killSignal: "SIGKILL", windowsHide: true }
      const child = execFile(command[0], command.slice(1), options, (_, stdout) => resolve(stdout))
      child.stdin?.on("error", () => resolve("")).end(JSON.stringify(payload))
    })

  // An error in a handler would block the tool or the prompt, so any failure is an empty reply.
  const ask = async (hook, input, output) => {
    const send = async () => JSON.parse(await run({ hook, directory, main: main(input.sessionID), input, output }))
    const reply = (await quietly(send)) ?? {}
    if (reply.notice) quietly(() => client.tui.showToast({ body: { message: reply.notice, variant: "info" } }))
    return reply
  }

  let asking, isExiting
  const putQuestion = async (type, properties) => {
    const { question } = await ask(type, properties)
    if (!question) return
    const body = { parts: [{ type: "text", text: question, synthetic: true }], noReply: isExiting }
    const send = isExiting ? "prompt" : "promptAsync" // Only the first waits until the message is stored.
    await quietly(() => client.session[send]({ path: { id: properties.sessionID }, body }))
  }

  return {
    // OpenCode allows every tool unless told otherwise, and this one reaches all projects. The last rule wins.
    config: async (config) => {
      const rules = typeof config.permission === "string" ? { "*": config.permission } : config.permission
      const { memwatchd_remember_personal: chosen, ...others } = rules ?? {}
      const isDenied = [chosen, others["*"], others["memwatchd_*"]].includes("deny")
      config.permission = { ...others, memwatchd_remember_personal: isDenied ? "deny" : "ask" }
    },
    // Headless, OpenCode exits as soon as it is idle. The question is then left for the next prompt.
    dispose: async () => {
      isExiting = true
      await Promise.race([asking, sleep(timeout, undefined, { ref: false })])
    },
    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID
      if (type === "session.created" && properties.info?.parentID) parents.set(id, properties.info.parentID)
      if (type === "session.compacted") briefings.delete(id)
      if (type === "session.compacted" || type === "session.idle") await (asking = putQuestion(type, properties))
    },
    // This runs for every request. One text for a whole conversation keeps the provider's cache warm.
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      if (!sessionID) return
      if (!briefings.has(sessionID)) briefings.set(sessionID, ask("experimental.chat.system.transform", { sessionID }))
      const { context } = await briefings.get(sessionID)
      // Each item is sent as a system message of its own, and some models refuse a second.
      if (context) output.system[0] = [output.system[0], context].filter(Boolean).join("\n\n")
    },
    "chat.message": async (input, output) => {
      const { context: text } = await ask("chat.message", input, output)
      if (!text) return
      const { id: messageID, sessionID } = output.message
      const id = `${output.parts.at(-1)?.id ?? `prt_${messageID}`}m`
      output.parts.push({ id, sessionID, messageID, type: "text", synthetic: true, text })
    },
    "tool.execute.before": async (input, output) => {
      if (!tools.includes(input.tool)) return
      const { denial } = await ask("tool.execute.before", input, output)
      if (denial) throw new Error(denial)
    },
    "tool.execute.after": async (input, output) => {
      if (!tools.includes(input.tool)) return
      const { context, replacement } = await ask("tool.execute.after", input, { output: output?.output })
      if (replacement && output) output.output = replacement
      if (context && output) output.output += `\n\n${context}`
    },
  }
}
