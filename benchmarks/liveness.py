"""Prints every figure of docs/liveness.md. Usage: liveness.py DATA FOLDS [SECTION...], as for accuracy.sh."""

import itertools
import math
import os
import sys
from collections import defaultdict
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pyarrow.parquet

import streamd
from streamd.decision.judge import Judge
from streamd.decision.rules import FALSE_ACCEPT_RATE, rules_for
from streamd.evaluation.metrics import over_people, weighted_mean
from streamd.liveness import repeats
from streamd.liveness.challenge import MOST_ROUNDS, Challenge
from streamd.liveness.following import DOTS_PER_ROUND, NEEDED, following, responses, track_of
from streamd.matcher.gallery import Gallery
from streamd.matcher.model import load_model
from streamd.matcher.provenance import people_seen
from streamd.pipeline.outbox import Outbox
from streamd.pipeline.tally import whole_evidence
from streamd.pipeline.tape import Tape
from streamd.pipeline.watcher import Watcher, WatchSettings
from streamd.sources.manifest import read_manifest

RULES, RANDOM = rules_for(FALSE_ACCEPT_RATE), np.random.default_rng(0)
GUIDED = {"reading": 45, "dots": 45}  # seconds; about what the console gathers


def rate(label, outcomes):
    """Each outcome is whether it happened, then the one or two people in it."""
    happened, *people = map(np.array, zip(*outcomes, strict=True))
    figure = over_people(lambda weights: {"rate": weighted_mean(happened, weights)}, *people)["rate"]
    counts = f"{happened.sum()} of {len(happened)}, {len(set(people[0]))} people"
    print(f"{label}: {figure.value:.3%} ({figure.low:.3%} to {figure.high:.3%}), {counts}", flush=True)


def dots_of(path):
    """When each dot appeared, and where. The target's columns ring round each jump."""
    table = pyarrow.parquet.read_table(path)
    time_ms, targets = table["time_ms"].to_numpy(), np.column_stack([table["target_x_deg"], table["target_y_deg"]])
    steps = np.abs(np.diff(targets, axis=0)).sum(axis=1)
    changes = np.flatnonzero(steps)
    jumps = [run[steps[run].argmax()] + 1 for run in np.split(changes, np.flatnonzero(np.diff(changes) > 25) + 1)]
    return (time_ms[jumps] - time_ms[0]) / 1000, targets[np.minimum(np.add(jumps, 100), len(targets) - 1)]


def follow(data, _):
    sittings = [
        (each.user, track_of(Tape(None, streamd.read_recording(each.path)).batch.movements), *dots_of(each.path))
        for each in read_manifest(data / "bioeye/manifest.csv")
        if each.task == "dots"
    ]

    def rounds(lag_s=0.0, gain=1.0, offset_deg=0.0):
        for user, track, onsets_s, dots_deg in sittings:
            rests_deg, latencies_s = responses(track, onsets_s - lag_s)
            for first in range(0, len(latencies_s) - DOTS_PER_ROUND + 1, DOTS_PER_ROUND):
                some = slice(first, first + DOTS_PER_ROUND)
                yield user, rests_deg[some] * gain + offset_deg, latencies_s[some], dots_deg[some]

    for error in ({}, {"lag_s": 0.15}, {"lag_s": 0.3}, {"gain": [0.6, 0.7], "offset_deg": 5}, {"gain": 1.5}):
        rate(f"followed {error}", [(following(*each).sum() >= NEEDED, user) for user, *each in rounds(**error)])
    real, wrong = list(rounds()), []
    for one, other in RANDOM.integers(len(real), size=(200_000, 2)):
        user, rests_deg, latencies_s, dots_deg = real[one]
        if not np.array_equal(dots_deg, real[other][3]):
            wrong.append((following(rests_deg, latencies_s, real[other][3]).sum() >= NEEDED, user))
    rate("followed another sequence", wrong)


def _answer(batch, onsets_s, dots_deg, judge):
    challenge, released = Challenge(judge.claimed), batch.movements["t"].searchsorted([onsets_s[0] - 1, *onsets_s])
    for (first, last), t, dot_deg in zip(itertools.pairwise(released), onsets_s, dots_deg, strict=True):
        challenge.take(batch.movements[first:last], batch.evidence[first:last])
        challenge.review(t, judge)
        if challenge.over:
            return challenge.fields()
        challenge.show(t, dot_deg)


def _folds(data, folds, seconds):
    """Each fold's model, its unseen people's enrolments on so many `seconds` of each task, and their later sittings."""
    recordings = read_manifest(data / "bioeye/manifest.csv")
    models = [load_model(path) for path in sorted(folds.glob("fold*.npz"))]
    for model, seen in zip(models, people_seen(models, recordings), strict=True):
        unseen, enrolled = [each for each in recordings if each.user not in seen], []
        for each in unseen:
            if each.session == "s1" and each.task in seconds:
                samples = streamd.read_recording(each.path)
                samples = samples[samples[:, 0] - samples[0, 0] < seconds[each.task]]
                enrolled.append((each.user, whole_evidence(model, [samples])))
        yield model, enrolled, [each for each in unseen if each.session == "s2" and each.user in dict(enrolled)]


def joint(data, folds):
    longest = MOST_ROUNDS * DOTS_PER_ROUND
    for seconds, alone in ((GUIDED, False), (GUIDED, True), ({"reading": 60}, False)):
        label, outcomes = f"enrolled on {seconds}{' with nobody else' * alone}", []
        for model, enrolled, sittings in _folds(data, folds, seconds):
            gallery = Gallery(model, enrolled)
            judges = [
                Judge(Gallery(model, [row for row in enrolled if row[0] == user]) if alone else gallery, user, RULES)
                for user in gallery.users
            ]
            for each in (each for each in sittings if each.task == "dots"):
                batch, (onsets_s, dots_deg) = Tape(model, streamd.read_recording(each.path)).batch, dots_of(each.path)
                for first, judge in itertools.product(range(0, len(onsets_s) - longest, longest), judges):
                    result = _answer(batch, onsets_s[first:], dots_deg[first:], judge)
                    outcomes.append((result["phase"] == "passed", result["dots"], each.user, judge.claimed))
        for most in (DOTS_PER_ROUND, longest):
            passes = [(passed and dots <= most, user, claim) for passed, dots, user, claim in outcomes]
            rate(f"{label}, owners within {most}", [each for each in passes if each[1] == each[2]])
        rate(f"{label}, impostors", [each for each in passes if each[1] != each[2]])


def reading(data, folds):
    """What the dots in a guided enrolment cost someone who then reads."""
    for seconds in (GUIDED, {"reading": 60}):
        outcomes = []
        for model, enrolled, sittings in _folds(data, folds, seconds):
            gallery = Gallery(model, enrolled)
            for each in (each for each in sittings if each.task == "reading"):
                tape = Tape(model, streamd.read_recording(each.path))
                for claim in gallery.users:
                    accepted = any(event["state"] == "accepted" for event in _watched(tape, gallery, claim))
                    outcomes.append((accepted, each.user, claim))
        rate(f"enrolled on {seconds}, owners who read", [each for each in outcomes if each[1] == each[2]])
        rate(f"enrolled on {seconds}, impostors who read", [each for each in outcomes if each[1] != each[2]])


def _watched(tape, gallery, claim, scanpath=None):
    scanpaths, outbox = None if scanpath is None else lambda _: [scanpath], Outbox()
    tape.play(Watcher("", "live", gallery, WatchSettings(claim, RULES, ["identity"], scanpaths), outbox))
    return outbox.events


def replays(data, _):
    scanpaths = defaultdict(list)
    for corpus in ("gazebase", "bioeye", "gazecom"):
        for each in read_manifest(data / corpus / "manifest.csv"):
            scanpaths[each.user].append(repeats.stored_scanpath(streamd.read_recording(each.path)))
    odds = np.array(
        [
            repeats.coincidence(live[max(last - repeats.COMPARED, 0) : last], stored)
            for own in scanpaths.values()
            for live, stored in itertools.permutations(own, 2)
            for last in range(1, len(live) + 1)
        ]
    )
    print(
        f"{len(odds)} saccades, each against another recording of the same person: highest {odds.max():.1f}, ", end=""
    )
    print(f"{(odds > repeats.REPEATED).sum()} refused, {(odds >= repeats.DOUBTFUL).mean():.2%} doubtful")
    changes = {
        "unchanged": lambda gaze: gaze,
        "shifted by 2 deg": lambda gaze: gaze + np.array([0, 2, 2]),
        "noise of 0.01 deg": lambda gaze: gaze + RANDOM.normal(0, [0, 0.01, 0.01], gaze.shape),
        "2% slower": lambda gaze: gaze * [1.02, 1, 1],
        "5% larger": lambda gaze: gaze * [1, 1.05, 1.05],
    }
    outcomes, model = defaultdict(list), load_model()
    for each in read_manifest(data / "gazebase/manifest.csv"):
        if each.session == "r2s1":
            samples = streamd.read_recording(each.path)
            gallery, stored = (
                Gallery(model, [("owner", whole_evidence(model, [samples]))]),
                repeats.stored_scanpath(samples),
            )
            for label, change in changes.items():
                events = _watched(Tape(model, change(samples[RANDOM.integers(30_000) :])), gallery, "owner", stored)
                refused_s = min((event["t"] for event in events if event["state"] == "rejected"), default=math.inf)
                outcomes[label].append((any(event["state"] == "accepted" for event in events), refused_s))
    for label, found in outcomes.items():
        accepted, refused_s = np.array(found).T
        refused = f"{np.isfinite(refused_s).sum()} refused, at a median of {np.median(refused_s):.1f} s"
        print(f"{len(found)} replays, {label}: {refused}; {accepted.sum():.0f} ever accepted")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sections = {section.__name__: section for section in (follow, joint, reading, replays)}
    for name in sys.argv[3:] or sections:
        sections[name](Path(sys.argv[1]), Path(sys.argv[2]))
