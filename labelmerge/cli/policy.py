"""`labelmerge policy`."""

from __future__ import annotations

from typing import Annotated

from typer import Argument, Typer

from labelmerge.cli import options as o

app = Typer(no_args_is_help=True)


@app.callback()
def policy() -> None:
    """List, read, explain and check label policies.

    labelmerge policy explain --src mvd --dst wd2eval
    """


@app.command("list")
def list_policies() -> None:
    """List the built-in policies.

    labelmerge policy list
    """
    from labelmerge.report.policy import print_policies

    print_policies()


@app.command()
def show(name: Annotated[str, Argument(help="A built-in policy, or the path of a policy file.")]) -> None:
    """Print a policy's labels.

    labelmerge policy show wd2eval
    """
    from labelmerge.policy import load_policy
    from labelmerge.report.policy import print_labels

    print_labels(load_policy(name))


@app.command()
def explain(
    src: o.Src,
    dst: o.Dst,
    label: Annotated[str | None, Argument(help="One label of the source. Default: all.")] = None,
    ids: o.Ids = o.IdsChoice.train,
) -> None:
    """Say where each label goes, by which rule, and what is lost.

    labelmerge policy explain --src cityscapes --dst wd2eval car
    """
    from labelmerge.policy import IdSpace, Projection
    from labelmerge.report.policy import print_routes

    print_routes(Projection(src, IdSpace(dst, ids.value)), label)


@app.command()
def check(file: Annotated[str, Argument(help="The path of a policy file, or a built-in policy.")]) -> None:
    """Check a policy, and name the line of its first fault.

    labelmerge policy check wd2
    """
    from labelmerge.policy import load_policy
    from labelmerge.report.policy import describe
    from labelmerge.sources.registry import reader_for

    taxonomy = load_policy(file)
    if taxonomy.spec.layout:
        reader_for(taxonomy)
    print(f"OK. {describe(taxonomy)}.")


@app.command()
def schema() -> None:
    """Print the JSON Schema of policy files, for editors.

    labelmerge policy schema
    """
    import json

    from labelmerge.policy.schema import PolicySpec

    print(json.dumps(PolicySpec.model_json_schema(), indent=2))
