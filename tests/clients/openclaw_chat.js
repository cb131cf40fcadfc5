// A stand-in for a chat service: it hands OpenClaw's gateway the messages in CHAT, and then stops it.
const register = (api) => {
  const { finalizeInboundContext, dispatchReplyWithBufferedBlockDispatcher } = api.runtime?.channel?.reply ?? {}
  const send = async () => {
    for (const [at, { sender, chat, session, text }] of JSON.parse(process.env.CHAT).entries()) {
      const ctx = finalizeInboundContext({
        ...{ Body: text, RawBody: text, CommandBody: text, MessageSid: `m${at}`, WasMentioned: true },
        ...{ From: sender, SenderId: sender, To: chat, ChatType: chat, SessionKey: session },
        ...{ Provider: "standin", Surface: "standin", CommandAuthorized: true },
      })
      const dispatcherOptions = { deliver: async () => {} }
      await dispatchReplyWithBufferedBlockDispatcher({ cfg: api.config, ctx, dispatcherOptions })
    }
  }
  const fail = (error) => (console.error(error), process.exit(1))
  api.on("gateway_start", () => send().then(() => process.exit(0), fail))
}

export default { id: "chat", register }
