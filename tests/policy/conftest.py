import pytest

from labelmerge.policy import load_policy

YARD = "name: yard\notherwise: unlabeled\nlabels: [{id: 1, name: Fork Lift, means: truck}]"


@pytest.fixture
def target(tmp_path):
    """Writes a target whose labels, given as names or as the inside of their braces, count from 0."""
    (tmp_path / "yard.yaml").write_text(YARD)

    def write(*labels, over="street", otherwise="unlabeled", file="t.yaml"):
        rows = [f"- {{id: {i}, {x if ':' in x else 'name: ' + x}}}\n" for i, x in enumerate(labels)]
        (tmp_path / file).write_text(f"name: t\nover: {over}\notherwise: {otherwise}\nlabels:\n{''.join(rows)}")
        return load_policy(tmp_path / file)

    return write
