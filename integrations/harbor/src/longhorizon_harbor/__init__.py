"""Longhorizon as a Harbor agent: `harbor run --agent longhorizon_harbor:Longhorizon`."""

from .agent import Longhorizon

__all__ = ["Longhorizon"]
