// Every stream's state. Like any subscriber, the page stops believing a word that is not renewed in time.

import { byId, element, naturally, say } from "./dom.js";

const SILENCE_S = 2.5;
const ORIGINS = { live: "live", replay: "a recording", simulated: "simulated gaze" };
const SILENT = { state: "unknown", user: null, detail: "The daemon says nothing of this stream." };

const streams = new Map();

export function noteState(event, choose) {
  if (!streams.has(event.stream)) {
    const tile = element("button");
    tile.append(element("bdi", event.stream), element("strong"), element("span"));
    tile.title = event.stream;
    tile.onclick = () => choose(event.stream);
    streams.set(event.stream, { tile });
    const names = [...streams.keys()].sort(naturally);
    byId("streams").replaceChildren(...names.map((name) => streams.get(name).tile));
    byId("streams").hidden = streams.size < 2;
  }
  streams.get(event.stream).event = event;
}

function believed(event) {
  const age = Date.now() / 1000 - event.sent_unix_s;
  const final = ["stream_ended", "stopped", "source_failed"].includes(event.reason);
  return final || age < (event.state === "accepted" ? event.valid_for_s : SILENCE_S) ? event : { ...event, ...SILENT };
}

export function drawStates(shown) {
  for (const [name, { tile, event }] of streams) {
    const { state, user } = believed(event);
    tile.dataset.state = state;
    tile.ariaPressed = name === shown;
    tile.children[1].textContent = state;
    tile.children[2].textContent = state === "accepted" ? user : "\u00a0";
  }
  if (!streams.has(shown)) return;
  const { state, user, detail, origin, t, liveness_t } = believed(streams.get(shown).event);
  byId("verdict").dataset.state = state;
  say("about", `${shown} · ${ORIGINS[origin]}`);
  say("state", state);
  say("user", user === null ? "" : state === "accepted" ? user : `claimed: ${user}`);
  byId("user").className = state === "accepted" ? "" : "quiet";
  say("detail", detail);
  say("liveness", liveness_t === null ? "Liveness not shown" : `Liveness shown ${Math.round(t - liveness_t)} s ago`);
  document.title = `${state} · streamd`;
}
