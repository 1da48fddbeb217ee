"""How the cost of each route, page and job grows with its input and with what is stored."""
