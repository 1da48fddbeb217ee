// A chat route for the Vercel AI SDK that remembers each person. It needs only `ai` and fetch.
import { createHash } from "node:crypto";
import {
  convertToModelMessages,
  createUIMessageStreamResponse,
  generateId,
  streamText,
  toUIMessageStream,
} from "ai";
import type { LanguageModel, UIMessage } from "ai";

const SERVER = process.env.MEMORY_URL ?? "http://127.0.0.1:8000";
const AGENT = `${SERVER}/api/v1/agents/support`;

/** Never throws: the chat goes on without memory. */
async function call(method: string, path: string, body: unknown, milliseconds = 15_000) {
  try {
    const response = await fetch(`${AGENT}/${path}`, {
      method,
      headers: {
        Authorization: `Bearer ${process.env.MEMORY_KEY}`,
        "Content-Type": "application/json",
      },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(milliseconds),
    });
    if (response.ok) return await response.json();
    console.warn(`Memory Console answered ${response.status} to ${method} ${path}.`);
  } catch (error) {
    console.warn(`Memory Console did not answer ${method} ${path}: ${error}`);
  }
}

function textOf(message: UIMessage): string {
  return message.parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

/** An edited message keeps its id. With the text in the turn's id, it becomes a new turn. */
function turnOf(message: UIMessage, text = textOf(message)) {
  const id = createHash("sha256").update(`${message.id}\n${text}`).digest("hex");
  return { id, role: message.role, text };
}

/** `request` is what `useChat` posts. Take `user` from your own sign-in, never from the request. */
export async function chat(request: Request, user: string, model: LanguageModel) {
  const { id, messages } = (await request.json()) as { id: string; messages: UIMessage[] };
  const thread = `threads/${encodeURIComponent(id)}`;
  const last = messages[messages.length - 1];
  const question = messages.findLast((message) => message.role === "user");

  // A query may have 8 KiB, and a character up to three bytes.
  const query = question ? textOf(question).slice(0, 2700) : "";
  const recalled = await call("POST", "recall", { query, user, thread: id }, 2000);
  // Recorded at once, since the model may fail. Sent again to regenerate, it is stored once.
  const asked = question && call("POST", `${thread}/turns`, { user, turns: [turnOf(question)] });

  const result = streamText({
    model,
    instructions: `Be brief.\n\n${recalled?.prompt ?? ""}`,
    messages: await convertToModelMessages(messages),
  });
  const stream = toUIMessageStream({
    stream: result.stream,
    originalMessages: messages,
    generateMessageId: generateId,
    async onEnd({ messages: all, responseMessage, isContinuation }) {
      await asked;
      // After a tool that ran in the browser, the same message goes on. Its start is stored.
      const stored = isContinuation ? textOf(last).length : 0;
      const reply = turnOf(responseMessage, textOf(responseMessage).slice(stored).trim());
      await call("POST", `${thread}/turns`, { user, turns: [reply] });
      await call("PUT", `${thread}/working-memory?user=${encodeURIComponent(user)}`, all);
    },
  });
  return createUIMessageStreamResponse({ stream });
}
