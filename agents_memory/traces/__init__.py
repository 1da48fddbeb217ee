"""Conversations from OpenTelemetry traces.

spans.py reads the wire formats, and conventions.py each span's messages. calls.py finds the model
calls of a trace, and transcript.py what each adds. receiving.py stores that as it arrives.
"""
