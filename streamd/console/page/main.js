// Routes the server's messages to the live view, and redraws it.

import "./challenge.js";
import "./enrolment.js";
import { Closeup } from "./closeup.js";
import { byId, list, naturally, notice, say } from "./dom.js";
import { connect, on, send } from "./socket.js";
import { drawStates, noteState } from "./streams.js";

const REDRAW_MS = 100;

const closeups = new Map();
let shown = new URLSearchParams(location.search).get("stream");

function closeup(stream) {
  if (!closeups.has(stream)) closeups.set(stream, new Closeup());
  return closeups.get(stream);
}

function choose(stream) {
  shown = stream;
  history.replaceState(null, "", `?${new URLSearchParams({ stream })}`);
  send({ do: "watch", stream });
}

on("open", () => shown !== null && choose(shown));
on("event", ({ event }) => {
  if ("state" in event) {
    noteState(event, choose);
    closeup(event.stream).addVerdict(event);
    if (shown === null) choose(event.stream);
    if (event.stream === shown) byId("ask-challenge").disabled = byId("start-enrolment").disabled = false;
  }
  if (event.type === "saccade") closeup(event.stream).saccades.push(event);
  if (event.type === "quality") closeup(event.stream).quality = event;
});
on("gaze", ({ stream, samples }) => closeup(stream).addGaze(samples));
on("view", (view) => {
  closeup(view.stream).view = view;
  closeup(view.stream).addVerdict(view);
});
on("people", ({ people, count }) => {
  say("people-count", count > people.length ? `the first ${people.length} of ${count}` : `${count}`);
  people.sort((one, other) => naturally(one.user, other.user));
  list("people", people.map((person) => [person.user, `${person.saccades} saccades`]));
});
on("error", ({ error }) => notice(error));

connect();
setInterval(() => {
  drawStates(shown);
  if (!document.hidden && !document.querySelector("dialog[open]")) closeup(shown).draw();
}, REDRAW_MS);
