"""Tests a game's rules on seeded playouts. A failure is a RulesError that shows its proof."""

from solver.rules.checking.checks import (
    CheckResult,
    check,
    check_compiled,
    check_compiled_at,
    quick_check,
)

__all__ = ["CheckResult", "check", "check_compiled", "check_compiled_at", "quick_check"]
