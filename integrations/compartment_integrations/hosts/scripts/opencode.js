export const Compartment = async ({ client, directory }) => {
  const briefed = new Set();
  const compacted = new Set();
  const warnings = new Map();

  async function run(event, session, fields) {
    const reply = await runHook(event, { session_id: session, cwd: directory, ...fields });
    if (reply.notice) client.tui.showToast({ body: { message: reply.notice, variant: "info" } }).catch(() => {});
    return reply;
  }

  /** A subagent's prompts are written by another agent. Its session has a parent. */
  async function subagentOf(id) {
    const session = await client.session.get({ path: { id } }).catch(() => ({}));
    return session.data?.parentID ? id : undefined;
  }

  const messagesOf = async (id, query) =>
    (await client.session.messages({ path: { id }, query }).catch(() => ({}))).data ?? [];

  const textOf = (parts) =>
    parts.flatMap((part) => (part.type === "text" && !part.synthetic && !part.ignored ? [part.text] : [])).join("\n");

  async function brief(id) {
    if (briefed.has(id)) return;
    briefed.add(id);
    const resumed = !compacted.delete(id) && (await messagesOf(id, { limit: 1 })).length > 0;
    return (await run("session-start", id, { source: resumed ? "resume" : "startup" })).additionalContext;
  }

  async function capture(id) {
    if (await subagentOf(id)) return;
    const turns = (await messagesOf(id, { limit: 200 }))
      .filter(({ info }) => info.role === "user" || !info.summary)
      .map(({ info, parts }) => ({
        id: info.id,
        speaker: info.role,
        text: textOf(parts),
        at: new Date(info.time.created).toISOString(),
      }));
    await run("capture", id, { turns: turns.filter((turn) => turn.text) });
  }

  let capturing;
  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const opening = await brief(sessionID);
      const recall = await run("prompt", sessionID, { prompt: textOf(parts), agent_id: await subagentOf(sessionID) });
      const text = [opening, recall.additionalContext].filter(Boolean).join("\n\n");
      if (!text) return;
      const id = `prt_${message.id.slice(4)}_compartment`;
      parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const reply = await run("pre-tool", sessionID, { tool_name: tool, tool_input: args });
      if (reply.permissionDecision) throw new Error(reply.permissionDecisionReason);
      if (reply.additionalContext) warnings.set(callID, reply.additionalContext);
    },

    "tool.execute.after": async ({ callID }, result) => {
      if (warnings.has(callID) && typeof result?.output === "string") result.output += `\n\n${warnings.get(callID)}`;
      warnings.delete(callID);
    },

    event: async ({ event }) => {
      const id = event.properties?.sessionID;
      if (event.type === "session.compacted") {
        briefed.delete(id);
        compacted.add(id);
      } else if (event.type === "session.idle") {
        capturing = capture(id).catch(() => {});
      }
    },

    // `opencode run` ends as soon as its session is idle.
    dispose: async () => {
      await capturing;
    },
  };
};
