const textOf = (content) =>
  typeof content === "string"
    ? content
    : (content ?? []).flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");

/** Heartbeats, scheduled jobs and other agents also send prompts. */
const isFromUser = (context) =>
  (context.trigger ?? "user") === "user" &&
  (context.inputProvenance?.kind ?? "external_user") === "external_user" &&
  !context.sessionKey?.includes(":subagent:");

export default {
  id: "compartment",
  name: "Compartment",
  register(api) {
    // By session: the folder, which a tool call does not name, and the prompt until it is answered.
    const folders = new Map();
    const prompts = new Map();
    const idOf = (context) => context.sessionId ?? context.sessionKey;

    async function run(event, context, fields) {
      const cwd = context.workspaceDir ?? folders.get(idOf(context));
      const reply = await runHook(event, { session_id: idOf(context), cwd, ...fields });
      if (reply.notice) api.logger.warn(reply.notice);
      return reply;
    }

    // OpenClaw keeps neither text in its history, so each turn begins anew.
    api.on("before_prompt_build", async (event, context) => {
      const prompt = event.currentUserMessage ?? event.prompt;
      folders.set(idOf(context), context.workspaceDir);
      if (isFromUser(context)) prompts.set(idOf(context), prompt);
      const brief = await run("session-start", context, { source: "startup" });
      const recall = await run("prompt", context, { prompt, agent_id: isFromUser(context) ? undefined : "other" });
      return { appendSystemContext: brief.additionalContext, prependContext: recall.additionalContext };
    });

    api.on("before_tool_call", async (event, context) => {
      const reply = await run("pre-tool", context, { tool_name: event.toolName, tool_input: event.params });
      const reason = reply.permissionDecisionReason;
      if (reply.permissionDecision === "deny") return { block: true, blockReason: reason };
      if (reason) return { requireApproval: { title: "Compartment's drift guard", description: reason.slice(0, 500) } };
    });

    api.on("agent_end", async (event, context) => {
      const prompt = prompts.get(idOf(context));
      folders.delete(idOf(context));
      if (!prompts.delete(idOf(context))) return;
      const last = event.messages.at(-1);
      const said = { user: prompt, assistant: last?.role === "assistant" ? textOf(last.content) : "" };
      const exchange = event.runId ?? Date.now();
      const turns = Object.entries(said).map(([speaker, text]) => ({ id: `${exchange}-${speaker}`, speaker, text }));
      await run("capture", context, { turns: turns.filter((turn) => turn.text) });
    });
  },
};
