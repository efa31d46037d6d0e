# From the repository's root: docker build -f deploy/Dockerfile .
FROM python:3.11-slim-bookworm
COPY pyproject.toml README.md LICENSE /source/
COPY streamd /source/streamd
RUN pip install --no-cache-dir /source && rm -r /source \
    && useradd --system streamd && install -d -o streamd -m 700 /data
USER streamd
ENV STREAMD_STORE=/data STREAMD_KEYS=/data/keys NUMBA_CACHE_DIR=/data/cache STREAMD_PUBLISH=tcp://127.0.0.1:47815
VOLUME /data
HEALTHCHECK --start-period=120s CMD ["streamd", "status", "--key", "/data/keys/local.json"]
ENTRYPOINT ["streamd"]
CMD ["run", "lsl:*"]
