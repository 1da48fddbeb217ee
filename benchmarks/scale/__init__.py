"""The same requests at ten thousand turns, a hundred thousand and a million."""
