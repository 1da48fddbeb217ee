"""Conversations from OpenTelemetry traces.

spans.py reads the wire formats, conventions.py each span's messages, and words.py what was said in
them. calls.py finds the model calls of a trace, asides.py those that are no part of a conversation,
and transcript.py what the rest add. receiving.py stores that as it arrives, with storing.py.
held_spans.py keeps spans for those that are still to come, and revising.py acts on what they show.
"""
