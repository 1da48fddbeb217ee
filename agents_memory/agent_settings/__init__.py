"""An agent's settings: what each may be, and what a change sets in motion."""
