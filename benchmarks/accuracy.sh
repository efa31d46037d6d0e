#!/bin/sh
# Measures every figure of docs/accuracy.md, docs/decisions.md and docs/papers.md.
# Usage: accuracy.sh DATA FOLDS OUTPUT [PREFIX], where FOLDS is from streamd train --keep-folds,
# and PREFIX chooses the runs whose names start with it.
set -eu
data=$1 folds=$2 output=$3 only=${4:-}

measure() {
    name=$1 corpus=$2
    case $name in "$only"*) ;; *) return ;; esac
    shift 2
    printf '\n== %s\n' "$name"
    streamd evaluate "$data/$corpus/manifest.csv" --output "$output/$name" "$@"
}
unseen() { measure "$@" --model "$folds"; }

unseen same-day gazebase --probe-sessions r2s2
unseen later-day gazebase --probe-sessions r3s1,r3s2 --windows 5,inf
unseen bioeye bioeye --windows 5,inf
measure gazecom gazecom --enrol-sessions 3 --windows 5,inf

unseen sittings-same-day gazebase --continuous --probe-sessions r2s2
unseen sittings-later-day gazebase --continuous --probe-sessions r3s1,r3s2
unseen sittings-dots bioeye --continuous --task dots --probe-sessions s2
measure sittings-gazecom gazecom --continuous --enrol-sessions 3
measure sittings-gazecom-6 gazecom --continuous --enrol-sessions 3 --together 6
for rate in 120 75 30; do
    unseen "sittings-rate-$rate" gazebase --continuous --probe-sessions r2s2 --rate-hz $rate
done
unseen sittings-noise gazebase --continuous --probe-sessions r2s2 --noise-deg 0.1

unseen two-enrolments gazebase --enrol-sessions 2 --windows 5,inf
unseen other-task bioeye --task dots --enrol-task reading --probe-sessions s2 --windows 5,inf
unseen other-rate gazebase --probe-sessions r2s2 --enrol-rate-hz 1000 --rate-hz 250 --windows 5,inf
for noise in 0.1 0.173; do
    unseen "noise-$noise" gazebase --probe-sessions r2s2 --noise-deg $noise --windows 5,inf
done
for rate in 500 250 120 75 30; do
    unseen "rate-$rate" gazebase --probe-sessions r2s2 --rate-hz $rate --windows 5,inf
done

measure gpd gazecom --method gpd
measure opc-gazebase gazebase --method opc
measure opc-bioeye bioeye --method opc --probe-sessions s2
