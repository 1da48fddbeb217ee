"""Invented conversations for `up --demo`, stored the way an agent would store them."""

from agents_memory.demo.load import load_demo

__all__ = ["load_demo"]
