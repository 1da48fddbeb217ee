FROM python:3.11-slim AS web
ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 MEMORY_HOME=/var/lib/memory-console
RUN useradd --system --create-home --home-dir $MEMORY_HOME memory
COPY . /src
RUN pip install --constraint /src/constraints.txt /src
USER memory
WORKDIR $MEMORY_HOME
ENTRYPOINT ["memory-console"]
CMD ["serve", "web", "--host", "0.0.0.0"]

# Adds sentence-transformers and torch, which run any model, on a GPU too.
FROM web AS worker
USER root
RUN pip install --constraint /src/constraints.txt "/src[sentence-transformers]"
USER memory
CMD ["serve", "worker"]
