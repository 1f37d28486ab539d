"""Imports run one way, and no two classes share a name."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "moot"
# Each may import only from those after it.
LAYERS = [
    *(
        "cli",
        "server",
        "batch",
        "evaluation",
        "api",
        "runs",
        "workflow",
        "graph",
        "nodes",
        "asking",
    ),
    *(
        "tools",
        "guards",
        "models",
        "prompts",
        "state",
        "evidence",
        "documents",
        "record",
        "protocol",
        "panel",
    ),
]


def modules():
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        yield ".".join(parts).removesuffix(".__init__"), ast.parse(path.read_text(encoding="utf-8"))


def imports():
    """By module: those of moot's that it imports, within functions too, but not for types only."""
    trees, found = dict(modules()), {}
    for name, tree in trees.items():
        statements = [
            it for it in tree.body if "TYPE_CHECKING" not in ast.dump(getattr(it, "test", it))
        ]
        found[name] = {
            f"{node.module}.{alias.name}" if f"{node.module}.{alias.name}" in trees else node.module
            for statement in statements
            for node in ast.walk(statement)
            if isinstance(node, ast.ImportFrom) and node.module in trees
            for alias in node.names
        } - {"moot"}
    return found


def test_no_module_imports_one_that_imports_it():
    assert list(TopologicalSorter(imports()).static_order())


def test_no_layer_imports_from_one_above_it():
    def layer(module):
        name = [*module.split("."), ""][1]
        return LAYERS.index(name) if name in LAYERS else None

    upward = [
        (module, it)
        for module, imported in imports().items()
        for it in imported
        if None not in (layer(module), layer(it)) and layer(it) < layer(module)
    ]
    assert upward == []


def test_no_two_classes_share_a_name():
    classes = (it for _, tree in modules() for it in tree.body if isinstance(it, ast.ClassDef))
    assert [name for name, count in Counter(it.name for it in classes).items() if count > 1] == []
