// The charts and figures of the stream that is shown.

import { Chart, span } from "./chart.js";
import { byId, figure, list, say } from "./dom.js";

const EVIDENCE_S = 60;
const GAZE_S = 6;
const MOST_POINTS = 4000;

export class Closeup {
  verdicts = [];
  samples = [];
  saccades = [];
  view = {};
  quality = {};

  addVerdict({ t, state, score, evidence, levels }) {
    const last = this.verdicts.at(-1)?.t ?? -1;
    if (t < last - 5) this.verdicts = []; // the stream has started again
    else if (t <= last) return;
    this.verdicts = [...this.verdicts, { t, state, score, evidence, levels }].filter((each) => each.t > t - EVIDENCE_S);
    this.verdicts = this.verdicts.slice(-MOST_POINTS);
  }

  addGaze(samples) {
    const now = samples.at(-1)[0];
    const recent = (time) => now - GAZE_S < time && time <= now + 1;
    this.samples = this.samples.concat(samples).filter(([time]) => recent(time)).slice(-MOST_POINTS);
    this.saccades = this.saccades.filter((saccade) => recent(saccade.source_start_s));
  }

  draw() {
    this.drawEvidence();
    this.drawGaze();
    this.drawSaccade(this.view.saccade);
    this.drawPareto(this.view.pareto);
    list("quality", [
      ["Rate", figure(this.quality.rate_hz, 0, " Hz")],
      ["Eye lost", figure(100 * this.quality.missing_fraction, 0, "%")],
      ["Noise", figure(this.quality.noise_deg, 3, "°")],
      ["Samples dropped", figure(this.quality.dropped_samples, 0)],
      ["Samples overrun", figure(this.quality.overrun_samples, 0)],
      ["Saccades in the score", figure(this.view.evidence?.saccades, 0)],
    ]);
  }

  drawEvidence() {
    const now = this.verdicts.at(-1)?.t;
    const series = (pick) => this.verdicts.map((each) => [each.t - now, each.score === null ? null : pick(each)]);
    const values = this.verdicts.flatMap((each) => [each.score, each.levels.accept]);
    const chart = new Chart(byId("evidence"), [-EVIDENCE_S, 0], span(values, [-8, 10]), " s");
    this.verdicts.forEach((each, index) => chart.band(each.t - now, (this.verdicts[index + 1]?.t ?? now) - now, each.state, 4));
    chart.line(series((each) => each.evidence.pareto), "third");
    chart.line(series((each) => each.evidence.plant), "second");
    chart.line(series((each) => each.score), "total", 3.5);
    chart.line(series((each) => each.evidence.shape), "first");
    chart.level(series((each) => each.levels.accept), "accepted", "accept");
    chart.level(series((each) => each.levels.reject), "rejected", "reject");
  }

  drawGaze() {
    const now = this.samples.at(-1)?.[0];
    const values = this.samples.flatMap(([, x, y]) => [x, y]).filter((angle) => Math.abs(angle) < 45);
    const chart = new Chart(byId("gaze"), [-GAZE_S, 0], span(values, [-12, 12]), " s");
    for (const { source_start_s, start_s, end_s } of this.saccades) {
      chart.band(source_start_s - now, source_start_s - now + end_s - start_s, "shade");
    }
    chart.line(this.samples.map(([time, , y]) => [time - now, y]), "second");
    chart.line(this.samples.map(([time, x]) => [time - now, x]), "first");
  }

  drawSaccade(saccade) {
    const [seen, fit] = [saccade?.seen_deg ?? [], saccade?.fit_deg ?? []];
    const chart = new Chart(byId("saccade"), [-1, Math.max(fit.length + 1, 20)], span([...seen, ...fit], [0, 1]), " ms");
    chart.line([...fit.entries()], "second", 2);
    chart.points([...seen.entries()]);
    say("saccade-about", saccade ? `${saccade.axis}, error ${figure(saccade.fit_error_deg, 3, "°")}` : "");
  }

  drawPareto(pareto) {
    const { quantiles_deg: steps = [], k = null, sigma_deg, threshold_deg } = pareto ?? {};
    const longest = Math.max(steps.at(-1) ?? 0, 0.5) * 1.1;
    const chart = new Chart(byId("pareto"), [0, longest], [0, 1], "°");
    chart.points(steps.map((step, index) => [step, (index + 0.5) / steps.length]));
    say("pareto-about", k === null ? "" : `k ${figure(k, 2)}, σ ${figure(sigma_deg, 2, "°")}`);
    if (k === null) return;
    const share = (excess) => 1 - Math.max(1 + (k * excess) / sigma_deg, 0) ** (-1 / k);
    const excesses = Array.from({ length: 61 }, (_, index) => (longest * index) / 60);
    chart.line(excesses.map((excess) => [threshold_deg + excess, share(excess)]), "third", 2);
  }
}
