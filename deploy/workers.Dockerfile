# The workers and the commands. From the repository's root:
#   docker build -f deploy/workers.Dockerfile -t factstream-workers:0.2.0 .
# The full image has the C++ compiler that pycld2 needs.
FROM python:3.14 AS build
COPY --from=astral/uv:0.14.1 /uv /usr/local/bin/
ARG UV_LINK_MODE=copy UV_COMPILE_BYTECODE=1

# torch builds the int8 engines and writes captions. Its default build would bring CUDA.
ARG UV_TORCH_BACKEND=cpu
RUN --mount=target=/source --mount=type=cache,target=/root/.cache/uv \
    uv venv --python python3 /opt/factstream \
    && uv pip install --python /opt/factstream --excludes /source/deploy/workers.excludes \
        --constraints /source/deploy/constraints.txt /source

FROM python:3.14-slim
COPY --from=build /opt/factstream /opt/factstream
RUN useradd --uid 10001 --home-dir /tmp factstream && install -d -o 10001 -g 10001 /data
USER 10001:10001
WORKDIR /tmp
ENV PATH=/opt/factstream/bin:$PATH FACTSTREAM_HOME=/data/home XDG_CACHE_HOME=/data/cache
ENTRYPOINT ["factstream"]
