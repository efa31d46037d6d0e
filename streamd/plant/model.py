"""The oculomotor plant along one axis: two muscles, the globe, and a pulse-step command.

A reconstruction after Bahill's linear homeomorphic model, with the 18 parameters of Komogortsev, Karpov
and Holland; docs/methods.md has the equations. They are linear, so every force and position here is a
difference from rest, which keeps float32 precise. Only scalars are used, so any target can compile this.
"""

from typing import NamedTuple

import numpy as np

from streamd.compiling import inlined

# Constants are float32 because one float64 would widen a whole expression, and halve the SIMD lanes.
ZERO, HALF, ONE, TWO = map(np.float32, [0, 0.5, 1, 2])
HALF_STEP_S = np.float32(0.0005)  # the model advances a millisecond at a time
ANTAGONIST_LEAD_MS = np.float32(3)  # its pulse starts this much earlier, and ends this much later

Real = np.float32


class Plant(NamedTuple):
    """Oculomotor plant characteristics (OPC). `ag` is the agonist muscle, `ant` the antagonist."""

    series_elasticity_ag: Real  # g/deg
    series_elasticity_ant: Real
    length_tension_ag: Real  # g/deg
    length_tension_ant: Real
    force_velocity_ag: Real  # g s/deg
    force_velocity_ant: Real
    passive_viscosity: Real  # g s/deg
    tension_slope_ag: Real  # g/deg
    tension_slope_ant: Real
    inertia: Real  # g s^2/deg
    activation_ag_ms: Real
    activation_ant_ms: Real
    deactivation_ag_ms: Real
    deactivation_ant_ms: Real
    tension_intercept: Real  # g
    pulse_ag: Real  # g
    pulse_ant: Real
    pulse_width_ms: Real


class Muscle(NamedTuple):
    """One muscle's equations, solved for a half step. Forces are signed by the way they pull."""

    pulse: Real
    hold: Real
    pulse_gain: Real  # how far force moves towards the pulse in half a step
    hold_gain: Real
    pulse_end_ms: Real
    node_keep: Real  # the node joins the contractile element to the series elasticity
    node_gain: Real
    series_elasticity: Real


class Globe(NamedTuple):
    """The globe's equation, solved for a half step."""

    momentum: Real
    stiffness: Real
    mobility: Real


class Motion(NamedTuple):
    angle: Real
    velocity: Real
    force_ag: Real
    force_ant: Real
    node_ag: Real
    node_ant: Real


@inlined
def _muscle(
    series_elasticity: Real,
    length_tension: Real,
    force_velocity: Real,
    tension_slope: Real,
    tension_intercept: Real,
    pulse: Real,
    pulse_time_ms: Real,
    hold_time_ms: Real,
    pulse_end_ms: Real,
    landing_deg: Real,
) -> Muscle:
    elasticity = series_elasticity + length_tension
    leverage = elasticity / series_elasticity
    relaxation = HALF_STEP_S * series_elasticity / force_velocity
    node_keep = ONE / (ONE + relaxation)
    return Muscle(
        pulse - leverage * tension_intercept,
        (leverage * tension_slope + length_tension) * landing_deg,
        HALF / (pulse_time_ms + HALF),
        HALF / (hold_time_ms + HALF),
        pulse_end_ms,
        node_keep,
        node_keep * relaxation / elasticity,
        series_elasticity,
    )


@inlined
def discretise(plant: Plant, landing_deg: Real) -> tuple[Muscle, Muscle, Globe]:
    """Solve the trapezoidal rule, which is stable for any parameters, for a saccade to `landing_deg`."""
    ag = _muscle(
        plant.series_elasticity_ag,
        plant.length_tension_ag,
        plant.force_velocity_ag,
        plant.tension_slope_ag,
        plant.tension_intercept,
        plant.pulse_ag,
        plant.activation_ag_ms,
        plant.deactivation_ag_ms,
        plant.pulse_width_ms + ANTAGONIST_LEAD_MS,
        landing_deg,
    )
    ant = _muscle(
        plant.series_elasticity_ant,
        plant.length_tension_ant,
        plant.force_velocity_ant,
        -plant.tension_slope_ant,
        -plant.tension_intercept,
        -plant.pulse_ant,
        plant.deactivation_ant_ms,
        plant.activation_ant_ms,
        plant.pulse_width_ms + TWO * ANTAGONIST_LEAD_MS,
        landing_deg,
    )
    passive_elasticity = plant.tension_slope_ag - plant.tension_slope_ant
    stiffness = (
        ag.series_elasticity * (ONE - ag.node_gain * ag.series_elasticity)
        + ant.series_elasticity * (ONE - ant.node_gain * ant.series_elasticity)
        + passive_elasticity
    )
    momentum = plant.inertia / HALF_STEP_S
    return (
        ag,
        ant,
        Globe(momentum, stiffness, ONE / (momentum + plant.passive_viscosity + stiffness * HALF_STEP_S)),
    )


@inlined
def _midpoint_force(muscle: Muscle, force: Real, pulse: Real, time_ms: Real) -> Real:
    # The pulse may end inside a step, which keeps the fit smooth in the pulse's width.
    pulsing = min(max(muscle.pulse_end_ms - time_ms, ZERO), ONE)
    towards_pulse, towards_hold = (
        muscle.pulse_gain * (pulse - force),
        muscle.hold_gain * (muscle.hold - force),
    )
    return force + towards_hold + pulsing * (towards_pulse - towards_hold)


@inlined
def advance(now: Motion, ag: Muscle, ant: Muscle, globe: Globe, time_ms: Real) -> Motion:
    """The motion a millisecond after `time_ms`, which counts from the start of the antagonist's pulse."""
    force_ag = _midpoint_force(ag, now.force_ag, ag.pulse if time_ms >= ANTAGONIST_LEAD_MS else ZERO, time_ms)
    force_ant = _midpoint_force(ant, now.force_ant, ant.pulse, time_ms)
    free_ag = ag.node_keep * now.node_ag + ag.node_gain * force_ag
    free_ant = ant.node_keep * now.node_ant + ant.node_gain * force_ant
    pull = ag.series_elasticity * free_ag + ant.series_elasticity * free_ant
    velocity = globe.mobility * (globe.momentum * now.velocity + pull - globe.stiffness * now.angle)
    angle = now.angle + HALF_STEP_S * velocity
    node_ag = free_ag + ag.node_gain * ag.series_elasticity * angle
    node_ant = free_ant + ant.node_gain * ant.series_elasticity * angle
    return Motion(
        TWO * angle - now.angle,
        TWO * velocity - now.velocity,
        TWO * force_ag - now.force_ag,
        TWO * force_ant - now.force_ant,
        TWO * node_ag - now.node_ag,
        TWO * node_ant - now.node_ant,
    )
