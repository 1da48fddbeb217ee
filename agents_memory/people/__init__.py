"""A person across all of an integration's agents, and under all of their ids."""
