"""Checking a function's arguments by the rules for estimators' parameters."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from upweight.estimators.parameters import Allowed, check_parameters


def check_arguments(function: str, own_rules: Mapping[str, Allowed], **arguments: Any) -> None:
    check_parameters(type(function, (SimpleNamespace,), {})(**arguments), own_rules)
