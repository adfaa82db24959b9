# Triton with FND-CLIP, for CPUs and GPUs. From the repository's root:
#   docker build -f deploy/triton.Dockerfile -t factstream-triton:0.2.0 .
FROM nvcr.io/nvidia/tritonserver:26.02-py3
COPY --from=astral/uv:0.14.0 /uv /usr/local/bin/
ARG UV_LINK_MODE=copy UV_COMPILE_BYTECODE=1

# The Python backend takes its packages from the first Python on the path, which must be the image's version.
RUN --mount=target=/source --mount=type=cache,target=/root/.cache/uv \
    uv venv --python python3 /opt/factstream \
    && uv pip install --python /opt/factstream --excludes /source/deploy/triton.excludes \
        --constraints /source/deploy/constraints.txt /source
COPY model_repository /models

RUN useradd --uid 10001 --home-dir /tmp factstream && install -d -o 10001 -g 10001 /data
USER 10001:10001
WORKDIR /tmp
ENV PATH=/opt/factstream/bin:$PATH FACTSTREAM_HOME=/data/home XDG_CACHE_HOME=/data/cache PYTHONUTF8=1
ENTRYPOINT ["tritonserver", "--model-repository=/models", "--disable-auto-complete-config", "--allow-http=false"]
