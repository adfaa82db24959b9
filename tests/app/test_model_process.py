import ast
import sys

from streams.local.triton import MODEL_REPOSITORY


def test_tritons_entry_needs_only_what_its_python_backend_has():
    (entry,) = MODEL_REPOSITORY.rglob("*.py")
    nodes = list(ast.walk(ast.parse(entry.read_text(), feature_version=(3, 12))))
    imported = {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert imported - sys.stdlib_module_names == {"numpy", "triton_python_backend_utils"}
