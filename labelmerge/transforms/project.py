"""Gives each segment its route to the target."""

from __future__ import annotations

from labelmerge.core.frame import Frame, ProjectedFrame
from labelmerge.policy import Projection


def project(frame: Frame, projection: Projection) -> ProjectedFrame:
    routes = tuple([projection.route(s.label, s.relabel, s.guess, s.lacks) for s in frame.segments])
    return ProjectedFrame(frame.ref, frame.runs, frame.segments, frame.notes, frame.scaled_from, routes)
