# From the repository's root: docker build -f examples/deploy/Dockerfile -t quco .

# Not the slim image: with a compiler, the install builds the faster search of the index.
FROM python:3.13 AS build
# Such as proxy,documents to read PDF and Office files.
ARG EXTRAS=proxy
COPY . /source
RUN python -m venv /opt/quco && /opt/quco/bin/pip install --no-cache-dir "/source[${EXTRAS}]"
RUN /opt/quco/bin/quco fetch --detector-dir /opt/quco/detector && chmod -R a+rX /opt/quco/detector

FROM python:3.13-slim
RUN useradd --uid 10001 --home-dir /var/lib/quco --no-create-home --shell /usr/sbin/nologin quco \
    && install -d -o quco -g quco -m 700 /var/lib/quco
COPY --from=build /opt/quco /opt/quco
ARG EMBEDDER=.cache/huggingface/hub/models--Xenova--all-MiniLM-L6-v2
COPY --from=build --chown=quco:quco /root/${EMBEDDER} /var/lib/quco/${EMBEDDER}
ENV PATH=/opt/quco/bin:$PATH QUCO_CACHE_DIR=/var/lib/quco/cache QUCO_DETECTOR_DIR=/opt/quco/detector
USER 10001
# Indexes, downloaded models and a verdict log with a relative path all go here.
WORKDIR /var/lib/quco
VOLUME /var/lib/quco
EXPOSE 8100
# The port opens only once the indexes are built.
HEALTHCHECK --start-period=10m CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8100); c.request('GET', '/health'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["quco"]
CMD ["serve", "--host", "0.0.0.0"]
