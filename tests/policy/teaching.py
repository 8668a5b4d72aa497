"""Says by name what a target teaches."""

import pickle

from labelmerge.policy import IdSpace, Projection


def taught(src, dst, label, **changes):
    """The hard class and the set, by name."""
    projection = pickle.loads(pickle.dumps(Projection(src, IdSpace(dst))))
    route = projection.route(projection.source[label].id, **changes)
    return route.category and route.category.name, {projection.target.categories[x].name for x in route.candidates}


def classes(policy):
    return [category.name for category in IdSpace(policy).categories.values()]
