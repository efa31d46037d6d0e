// All text goes in as text. The server's policy makes the browser refuse it as markup.

export const byId = (id) => document.getElementById(id);

export const naturally = new Intl.Collator("en", { numeric: true }).compare;

export function element(tag, text = "") {
  return Object.assign(document.createElement(tag), { textContent: text });
}

export function say(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export function list(id, pairs) {
  byId(id).replaceChildren(...pairs.flatMap(([name, value]) => [element("dt", name), element("dd", value)]));
}

export function figure(value, digits, unit = "") {
  return Number.isFinite(value) ? value.toFixed(digits) + unit : "–";
}

let noticeTimer;

export function notice(text, lasting = false) {
  say("notice", text);
  clearTimeout(noticeTimer);
  if (!lasting) noticeTimer = setTimeout(() => say("notice", ""), 8000);
}
