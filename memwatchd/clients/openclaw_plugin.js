// Written by `memwatchd connect openclaw`, and removed by `memwatchd disconnect openclaw`.
// It decides nothing: it hands each event to memwatchd, and does what the reply says.
import { execFile } from "node:child_process"

const { command, tools, timeout } = SETTINGS
const KEPT = 100

// OpenClaw loads a plugin several times in one process, and sends each copy some of the events.
const seen = (globalThis[Symbol.for("memwatchd")] ??= {
  senders: new Map(),
  files: new Map(),
  turns: new Map(),
})

const keep = (map, key, value) => {
  map.delete(key)
  map.set(key, value)
  if (map.size > KEPT) map.delete(map.keys().next().value)
}

// What was seen while one turn was prepared must not speak for the next.
const take = (map, key) => {
  const value = map.get(key)
  map.delete(key)
  return value
}

const run = (payload) =>
  new Promise((resolve) => {
    const options = { timeout, killSignal: "SIGKILL", windowsHide: true }
    const child = execFile(command[0], command.slice(1), options, (_, stdout) => resolve(stdout))
    child.stdin?.on("error", () => resolve("")).end(JSON.stringify(payload))
  })

const register = (api) => {
  // An error in a handler would block the tool, so any failure is an empty reply.
  const ask = async (hook, turn, fields) => {
    const reply = await run({ hook, turn, ...fields }).then(JSON.parse).catch(() => ({}))
    if (reply.notice) api.logger.info(reply.notice)
    return reply
  }

  const askOfTool = (hook, { toolName, toolKind, params, toolCallId, result }, ctx) => {
    const turn = seen.turns.get(ctx.sessionId)
    if (!turn || !tools.includes(toolName)) return {}
    const { runId, requester } = ctx
    return ask(hook, turn, { toolName, toolKind, params, toolCallId, result, runId, requester })
  }

  // The prompt's hook is not told who is writing, or where. These two hear of that before it runs.
  const offerNoTool = ({ sessionId, requesterSenderId, senderIsOwner }) => {
    keep(seen.senders, sessionId, { senderId: requesterSenderId, senderIsOwner })
    return null
  }
  api.registerTool(offerNoTool, { name: "memwatchd" })
  const noteFiles = ({ context: { sessionId, bootstrapFiles } }) => {
    keep(seen.files, sessionId, bootstrapFiles.filter((file) => !file.missing).map((file) => file.path))
  }
  api.registerHook("agent:bootstrap", noteFiles, { name: "memwatchd" })

  api.on("before_prompt_build", async ({ prompt, currentUserMessage }, ctx) => {
    const { sessionId, sessionKey, runId, workspaceDir, trigger, inputProvenance, channel, senderId } = ctx
    const turn = {
      ...{ sessionId, sessionKey, runId, workspaceDir, trigger, inputProvenance, channel, senderId },
      prompt: currentUserMessage ?? prompt,
      sender: take(seen.senders, sessionId),
      files: take(seen.files, sessionId),
    }
    keep(seen.turns, sessionId, turn)
    // The briefing is asked for at every turn, since the next may be someone else's.
    const [briefing, recalled] = await Promise.all([ask("start", turn), ask("prompt", turn)])
    return { appendSystemContext: briefing.context, prependContext: recalled.context }
  })
  api.on("before_tool_call", async (event, ctx) => {
    const { denial } = await askOfTool("before tool", event, ctx)
    if (denial) return { block: true, blockReason: denial }
  })
  api.on("after_tool_call", async (event, ctx) => {
    await askOfTool("after tool", event, ctx)
  })
}

export default { id: "memwatchd", name: "memwatchd", register }
