// Shows a challenge's dots as the daemon draws them, and then its result. The page judges nothing.

import { byId, figure, notice, say } from "./dom.js";
import { on, send } from "./socket.js";
import { hasRoom, moveDot, showStep } from "./stage.js";

const SILENT_MS = 4000;
const RESULT_MS = 6000;

const dialog = byId("challenge");
let begun, dismissed, current, closing;

function closeAfter(delayMs) {
  clearTimeout(closing);
  closing = setTimeout(() => dialog.close(), delayMs);
}

function offer({ challenge, phase }) {
  if (phase !== "waiting" || challenge === begun || document.hidden || byId("enrolment").open) return;
  if (!hasRoom()) return notice("A challenge is waiting. Make this window larger, to fit its dots.");
  begun = challenge;
  send({ do: "begin", challenge });
}

function follow(event) {
  offer(event);
  if (event.phase === "waiting" || event.challenge === dismissed || byId("enrolment").open) return;
  current = event.challenge;
  if (event.phase === "ready" || event.phase === "dot") {
    byId("instruction").hidden = event.phase === "dot";
    moveDot(dialog, event.dot_deg ?? [0, 0]);
    showStep(dialog, "dots");
    return closeAfter(SILENT_MS);
  }
  byId("result").dataset.state = event.phase === "passed" ? "accepted" : "rejected";
  say("outcome", event.phase === "passed" ? `Passed: ${event.user}` : "Failed");
  say("outcome-detail", event.detail);
  const latency = event.followed ? `, after ${figure(1000 * event.latency_s, 0, " ms")}` : "";
  say("outcome-figures", event.dots ? `${event.followed} of ${event.dots} dots followed${latency}.` : "");
  showStep(dialog, "result");
  closeAfter(RESULT_MS);
}

on("event", ({ event }) => event.type === "challenge" && follow(event));
on("view", ({ challenge }) => challenge && offer(challenge)); // one asked for before this page was looking
dialog.onclose = () => (dismissed = current);
byId("ask-challenge").onclick = () => send({ do: "challenge" });
