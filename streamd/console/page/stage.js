// What the two full-screen dialogs share: their steps, and the dot.

export const FIELD_DEG = [15, 9]; // from the centre

// About right for a desktop or a laptop. The daemon allows for the error, down to the smallest.
const USUAL_PX_PER_DEG = 40;
const SMALLEST_PX_PER_DEG = 25;

const pxPerDeg = () => Math.min(USUAL_PX_PER_DEG, innerWidth / (2 * FIELD_DEG[0] + 1), innerHeight / (2 * FIELD_DEG[1] + 1));

export const hasRoom = () => pxPerDeg() >= SMALLEST_PX_PER_DEG;

export function showStep(dialog, step) {
  for (const part of dialog.querySelectorAll("[data-step]")) part.hidden = part.dataset.step !== step;
  if (!dialog.open) dialog.showModal();
}

export function moveDot(dialog, [x, y]) {
  dialog.querySelector(".dot").style.translate = `${x * pxPerDeg()}px ${-y * pxPerDeg()}px`;
}

for (const button of document.querySelectorAll(".leave")) button.onclick = () => button.closest("dialog").close();
