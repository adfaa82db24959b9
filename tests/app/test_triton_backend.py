import ast

from streams.local.triton import MODEL_REPOSITORY


def test_tritons_entry_imports_only_from_app():
    """import-linter cannot see into a folder named `1`. It checks all that `streams.app` imports."""
    nodes = [
        node for path in MODEL_REPOSITORY.rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))
    ]
    imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    assert imports
    assert [line for line in imports if not line.startswith("from streams.app.")] == []
