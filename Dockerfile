FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/fissura && /opt/fissura/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
RUN useradd --create-home --uid 10001 fissura && install -d -o fissura /data
COPY --from=build /opt/fissura /opt/fissura
ENV PATH=/opt/fissura/bin:$PATH \
    FISSURA_HOST=0.0.0.0 \
    FISSURA_DATABASE_URL=sqlite:////data/fissura.sqlite
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=30s \
    CMD ["python", "-c", "import os, urllib.request as r; r.urlopen(f\"http://127.0.0.1:{os.getenv('FISSURA_PORT', 8000)}/readyz\")"]
CMD ["fissura", "serve"]
