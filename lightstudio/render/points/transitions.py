"""Prepares a transition: pairs of points, flight paths, and the wipe that delays each point."""

import math
from functools import lru_cache

import numpy as np

from lightstudio.core.records import record
from lightstudio.core.vectors import Place
from lightstudio.native import abi
from lightstudio.native.device import Buffer
from lightstudio.render.flow import flow_waves
from lightstudio.render.points.cloud import Cloud
from lightstudio.render.points.stagger import stagger
from lightstudio.render.subject import Subject
from lightstudio.score.description import Direction, Flight, Layer

FRONT_REACH = 0.75  # points past this share of the way to the frame's edge leave together


@record
class TransitionPaths:
    """The routes of a shot's points in a transition, and the subject that they morph with."""

    body: abi.PointBuffers  # both lack their cloud, which each draw adds
    stars: abi.PointBuffers
    partner: Subject | None


def match(first: Cloud, second: Cloud) -> tuple[Buffer, Buffer]:
    """For each cloud, the positions of its points' partners in the other."""
    device = first.device
    partners = [device.empty((3, cloud.count), np.float32) for cloud in (first, second)]
    sides = tuple(
        abi.MatchSide(
            cloud=cloud.native,
            eye=cloud.viewpoint.eye,
            places=device.empty((2, cloud.count), np.float32),
            keys=device.empty(cloud.count, np.uint64),
            partners=own,
        )
        for cloud, own in zip((first, second), partners, strict=True)
    )
    spare = device.empty(max(first.count, second.count), np.uint64)
    device.run("match", abi.MatchArgs(side=sides, spare=spare))
    return partners[0], partners[1]


def flow_seed(layer: Layer, flight: Flight) -> int:
    return (layer.seed + flight.seed) % (1 << 32)


def route_waves(layer: Layer, flight: Flight) -> tuple[abi.Wave, ...]:
    return flow_waves(flow_seed(layer, flight), flight.swirl, 1 / flight.scale)


def flow_zoom(layer: Layer) -> float:
    """Small words in a layer get as many eddies as large ones do."""
    return 1 / layer.source.extent if layer.blend else 1


def plan_routes(
    cloud: Cloud, layer: Layer, flight: Flight, partners: Buffer | None
) -> abi.PointBuffers:
    stops = cloud.device.empty((abi.ROUTE_PLANES, cloud.count), np.float32)
    args = abi.RouteArgs(
        cloud=cloud.native,
        partners=partners,
        routes=stops,
        waves=route_waves(layer, flight),
        eye=cloud.viewpoint.eye,
        depth=layer.look.style != "photo" and not partners,
        wind=flight.wind,
        zoom=flow_zoom(layer),
    )
    cloud.device.run("route", args)
    stagger(stops, cloud, flight)
    return abi.PointBuffers(routes=stops, partners=partners)


@lru_cache(maxsize=32)
def front_of(
    towards: Direction, half: Place, middle: Place, stretched: bool, *subjects: Subject
) -> tuple[float, ...]:
    """The coefficients of a point's delay, which runs from 0 to 1 over a box on the screen. The
    direction may be stretched with that box, as if it were square."""
    right, down, away, outwards = towards
    if stretched:
        right, down = right / half[0], down / half[1]
    extent = 2 * (abs(right) * half[0] + abs(down) * half[1]) or 1
    radius = 0.8 * math.sqrt(half[0] * half[0] + half[1] * half[1])
    near = math.fsum(subject.near[2] for subject in subjects) / len(subjects)
    far = math.fsum(subject.far[2] for subject in subjects) / len(subjects)
    depth = -FRONT_REACH * away / max(near - far, 0.02)
    offset = 0.5 - depth * (near + far) / 2 - outwards / 2
    offset -= (right * middle[0] + down * middle[1]) / extent
    return right / extent, down / extent, depth, outwards / radius, offset
