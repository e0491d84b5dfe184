FROM python:3.11-slim
RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt '/source[server,video,postgres]'
RUN useradd --uid 1000 mien && install -d -m 700 -o mien /data
USER mien
ENV NUMBA_CACHE_DIR=/data/cache
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/ready')"]
ENTRYPOINT ["mien", "serve", "--host", "0.0.0.0", "--gallery", "/data/people.db"]
