"""One tenant is flooded with the costliest inputs, while another is timed."""
