"""Records of any format, read through a JMESPath expression for each key of a post."""

from collections.abc import Mapping

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions
from jmespath.parser import ParsedResult

from streams.core.failures import BadRecord
from streams.core.post import LabelledPost, Skipped, read_visibility
from streams.intake.format import InputFormat, as_list, is_private, nested
from streams.intake.rows import Row, as_row

_KEYS = ("skip", *LabelledPost.model_fields)


def mapped_format(mapping: Mapping[str, str]) -> InputFormat:
    """A key without an expression is read as in a native post. A wrong mapping is a ValueError."""
    expressions = {key: _compile(key, expression) for key, expression in mapping.items()}
    skip = expressions.pop("skip", None)
    id_column = expressions["id"].parsed.get("value") if "id" in expressions else None

    def fields(record: Row) -> Row | Skipped | BadRecord:
        skipped = skip and _search("skip", skip, record)
        if skipped:
            return skipped if isinstance(skipped, BadRecord) else Skipped("filtered")
        found = {key: _search(key, expression, record) for key, expression in expressions.items()}
        failure = next((value for value in found.values() if isinstance(value, BadRecord)), None)
        if "visibility" in found:
            # An expression that finds nothing may be misspelt, which must not make a private post public.
            found["visibility"] = read_visibility(found["visibility"])
        row = as_row(record | found)
        # A delete often lacks what the other expressions work on, and a private post is no dead letter.
        is_read = row.get("op") not in ("delete", "delete_account") and not is_private(row)
        return failure if failure and is_read else row

    return InputFormat(
        "mapping", fields, id_column=str(id_column or "id"), private_unless_said="visibility" in mapping
    )


def _search(key: str, expression: ParsedResult, record: Row) -> object:
    try:
        return expression.search(record)
    except (ValueError, TypeError, ArithmeticError, RecursionError):
        # The error would quote the value, which may be private.
        return BadRecord("invalid", f"mapping.{key} met a value of a type that it cannot take")


def _compile(key: str, expression: str) -> ParsedResult:
    if key not in _KEYS:
        raise ValueError(f"{key} is not one of {', '.join(_KEYS)}")
    try:
        compiled = jmespath.compile(expression)
    except JMESPathError as error:
        raise ValueError(f"{key} is not a JMESPath expression: {error}") from None
    _check_calls(key, compiled.parsed)
    return compiled


def _check_calls(key: str, node: object) -> None:
    """JMESPath itself finds a wrong function only when a record reaches it."""
    if nested(node, "type") == "function_expression":
        name, given = nested(node, "value"), len(nested(node, "children"))
        if not (takes := nested(Functions.FUNCTION_TABLE, name, "signature")):
            raise ValueError(f"{key}: JMESPath has no function {name}()")
        if given < len(takes) or (given > len(takes) and not takes[-1].get("variadic")):
            raise ValueError(f"{key}: {name}() takes {len(takes)} arguments")
    for child in as_list(nested(node, "children")):
        _check_calls(key, child)
