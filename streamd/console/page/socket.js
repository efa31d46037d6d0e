// The page's one connection. Messages in have a `kind`, and messages out a `do`.

import { notice } from "./dom.js";

const handlers = [];
let socket;

export function on(kind, handler) {
  handlers.push([kind, handler]);
}

export function send(message) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}

function dispatch(message) {
  for (const [kind, handler] of handlers) if (kind === message.kind) handler(message);
}

export function connect() {
  socket = new WebSocket(new URL("socket", location.href.replace(/^http/, "ws")));
  socket.onmessage = ({ data }) => dispatch(JSON.parse(data));
  socket.onopen = () => {
    notice("");
    dispatch({ kind: "open" });
  };
  socket.onclose = ({ reason }) => {
    notice(reason || "Not connected. If the daemon was started again, open the new address that it printed.", true);
    dispatch({ kind: "closed" });
    setTimeout(connect, 2000);
  };
}
