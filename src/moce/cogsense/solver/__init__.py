"""Solves generated puzzles from their pixels and question. It imports no generator."""
