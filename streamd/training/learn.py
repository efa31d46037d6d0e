"""Trains one network to tell people apart from a handful of their movements. The only user of PyTorch."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from streamd.arrays import Floats, Rows
from streamd.matcher.network import INPUT_LIMIT, Network
from streamd.training.takes import Corpus, Take

_BAGS, _BAG_MOVEMENTS = 128, 8
_SHARPNESS, _MARGIN = 16.0, 0.1  # of the additive-margin softmax
_LEARNING_RATE, _WEIGHT_DECAY = 4e-3, 0.2
_UNTREATED_SHARE = 0.4


@dataclass(frozen=True)
class Design:
    table: int  # as in `Corpus.table`
    columns: Rows
    hidden: int
    outputs: int
    effort: float  # its share of the full count of steps


def learn(corpus: Corpus, takes: list[Take], design: Design, steps: int, seed: int) -> Network:
    """Each step pools a bag of movements from each of many takes, and classifies the pooled coordinates."""
    torch.set_num_threads(1)  # networks train side by side; one thread each is also reproducible
    torch.manual_seed(seed)
    random, table = np.random.default_rng(seed), torch.from_numpy(corpus.table(design.table))
    takes = [take for take in takes if take.counts[design.table] >= _BAG_MOVEMENTS]
    first = np.array([take.first[design.table] for take in takes])
    count = np.array([take.counts[design.table] for take in takes])
    people, labels = np.unique([f"{take.disguise} {take.recording.user}" for take in takes], return_inverse=True)
    odds, columns = _odds(takes), torch.from_numpy(design.columns)

    def draw(bags: Rows) -> torch.Tensor:
        rows = first[bags, None] + random.integers(count[bags, None], size=(len(bags), _BAG_MOVEMENTS))
        drawn = table.index_select(0, torch.from_numpy(rows.ravel()))
        return drawn.gather(1, columns.expand(len(drawn), -1)).float()

    sample = draw(random.choice(len(takes), 4000, p=odds))
    centre, scale = sample.mean(dim=0), sample.std(dim=0) + 0.01
    layers = nn.Sequential(
        *_hidden(len(columns), design.hidden),
        *_hidden(design.hidden, design.hidden),
        nn.Linear(design.hidden, design.outputs + 1),
    )
    prototypes = nn.Parameter(0.05 * torch.randn(len(people), design.outputs))
    optimiser = torch.optim.AdamW([*layers.parameters(), prototypes], weight_decay=_WEIGHT_DECAY, fused=True)
    steps = max(round(steps * design.effort), 20)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _LEARNING_RATE, steps, pct_start=0.15, cycle_momentum=False
    )
    # Twice as fast where the processor has it, and far slower where it is emulated.
    has_bfloat16 = any(present for name, present in torch.cpu.get_capabilities().items() if "bf16" in name)

    for bags in random.choice(len(takes), (steps, _BAGS), p=odds):
        inputs = draw(bags).sub_(centre).div_(scale).clamp_(-INPUT_LIMIT, INPUT_LIMIT)
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16):
            outputs = layers(inputs).float()
            pooled = (outputs[:, :-1] * outputs[:, -1:].sigmoid()).view(_BAGS, _BAG_MOVEMENTS, -1).sum(dim=1)
        cosines, truth = (
            functional.normalize(pooled) @ functional.normalize(prototypes).T,
            torch.from_numpy(labels[bags]),
        )
        logits = _SHARPNESS * cosines.scatter_add(1, truth[:, None], torch.full((_BAGS, 1), -_MARGIN))
        optimiser.zero_grad()
        torch.autograd.backward(functional.cross_entropy(logits, truth))
        optimiser.step()
        schedule.step()
    return Network(design.columns, centre.numpy(), scale.numpy(), _export(layers.eval()))


def _hidden(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.SiLU()]


def _odds(takes: list[Take]) -> Floats:
    """Every recording, in every disguise, is drawn equally often, however many takes it has."""
    kinds = [(take.recording.path, take.disguise, take.treatment == "augmented") for take in takes]
    counts = Counter(kinds)
    odds = np.array([(1 - _UNTREATED_SHARE if kind[2] else _UNTREATED_SHARE) / counts[kind] for kind in kinds])
    odds *= [1 if take.disguise else 2 for take in takes]
    return np.asarray(odds / odds.sum())


def _export(layers: nn.Sequential) -> list[tuple[Floats, Floats]]:
    modules = list(layers)
    linear = [nn.utils.fuse_linear_bn_eval(modules[at], modules[at + 1]) for at in (0, 3)] + [modules[-1]]  # type: ignore[type-var,arg-type]
    return [(layer.weight.detach().numpy().T.copy(), layer.bias.detach().numpy()) for layer in linear]  # type: ignore[operator]
