"""Trains the built-in distiller's two networks. See __main__.py."""
