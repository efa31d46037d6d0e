// The guided enrolment. The server says which step it is at, by the evidence that it has gathered.

import { byId, element, figure, list, say } from "./dom.js";
import { on, send } from "./socket.js";
import { FIELD_DEG, moveDot, showStep } from "./stage.js";

const dialog = byId("enrolment");
const form = byId("consent");
let step, jumping;
let enrolled = new Set();

function show(next) {
  byId("gathered").hidden = next !== "reading" && next !== "dots";
  if (next === step) return;
  step = next;
  clearInterval(jumping);
  if (step === "dots") {
    moveDot(dialog, [0, 0]);
    jumping = setInterval(() => moveDot(dialog, FIELD_DEG.map((edge) => edge * (2 * Math.random() - 1))), 1000);
  }
  showStep(dialog, step);
  dialog.querySelector(":scope > :not([hidden]) .primary[data-do]")?.focus();
}

function fail(error) {
  say("failure", error);
  show("failed");
}

function advance({ step: next, signal, saccades, wanted, doubt, enrolment, error }) {
  if (error) return fail(error);
  if (signal) {
    list("signal", [
      ["Rate", figure(signal.rate_hz, 0, " Hz")],
      ["Eye lost", figure(100 * signal.missing_fraction, 0, "%")],
      ["Noise", figure(signal.precision_deg, 3, "°")],
    ]);
    say("expect", signal.familiar === null ? "" : signal.expect);
  }
  if (wanted) Object.assign(byId("gathered"), { max: wanted, value: saccades });
  if (doubt) say("doubt", doubt);
  if (enrolment) {
    say("enrolled", enrolment.user);
    say("holding", `The store holds ${enrolment.saccades} saccades of yours, from ${Math.round(enrolment.duration_s)} s.`);
    byId("warnings").replaceChildren(...enrolment.warnings.map((warning) => element("li", warning)));
  }
  show(next);
}

const underWay = () => dialog.open && !["consent", "done", "failed"].includes(step);

on("enrolment", (message) => underWay() && advance(message));
on("error", ({ error }) => underWay() && fail(error));
on("closed", () => underWay() && fail("The connection to the daemon was lost."));
on("people", ({ people }) => (enrolled = new Set(people.map((person) => person.user))));

byId("start-enrolment").onclick = async () => {
  form.reset();
  byId("replacing").hidden = true;
  // First, so that the dialog lies above it. If the browser refuses, the dialog still fills the window.
  await document.documentElement.requestFullscreen().catch(() => {});
  show("consent");
};
form.person.oninput = () => (byId("replacing").hidden = !enrolled.has(form.person.value.trim().normalize()));
form.onsubmit = (event) => {
  event.preventDefault();
  const replace = form.replace.checked && !byId("replacing").hidden;
  send({ do: "enrol", name: form.person.value, replace, consent: form.consent.checked });
  show("checking");
};
for (const button of dialog.querySelectorAll("[data-do]")) button.onclick = () => send({ do: button.dataset.do });
dialog.onclose = () => {
  send({ do: "cancel" });
  step = null;
  clearInterval(jumping);
  if (document.fullscreenElement) document.exitFullscreen();
};
