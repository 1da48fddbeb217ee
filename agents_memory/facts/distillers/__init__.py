"""From what a person said to claims. A distiller reads one exchange and touches no table."""
