"""An agent that knows nothing of Memory Console, traced by a real instrumentation.

Its arguments are the instrumentation and the provider's address. The environment does the rest.
"""

import sys

from openai import OpenAI
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
name, address = sys.argv[1:]
if name == "openinference":
    from openinference.instrumentation import using_attributes
    from openinference.instrumentation.openai import OpenAIInstrumentor

    session = using_attributes(session_id=name, user_id="mei")
else:
    from opentelemetry.instrumentation.openai import OpenAIInstrumentor

    properties = {"traceloop.association.properties.session_id": name, "user.id": "mei"}
    session = provider.get_tracer("agent").start_as_current_span("chat", attributes=properties)
OpenAIInstrumentor().instrument()
client = OpenAI(base_url=address, api_key="none")
history = [{"role": "system", "content": "You sell ferry tickets."}]


def complete(messages):
    return client.chat.completions.create(model="any", messages=messages).choices[0].message


with session:
    for said in ("When is the last boat?", "yes", "yes"):
        history.append({"role": "user", "content": said})
        while (reply := complete(history)).tool_calls:
            history.append(reply.model_dump(exclude_none=True))
            history.append({"role": "tool", "tool_call_id": "1", "content": "18:30"})
        history.append({"role": "assistant", "content": reply.content})
    complete([{"role": "user", "content": "Write a title for this chat: When is the last boat?"}])
provider.shutdown()
