# Triton with FND-CLIP, for CPUs and GPUs. From the repository's root:
#   docker build -f deploy/triton.Dockerfile -t factstream-triton:0.2.0 .
FROM nvcr.io/nvidia/tritonserver:26.02-py3
COPY --from=astral/uv:0.14.1 /uv /usr/local/bin/
ARG UV_LINK_MODE=copy UV_COMPILE_BYTECODE=1

# The model runs in a process of its own, on a newer Python than the image has. pycld2 is compiled here.
ARG UV_PYTHON_INSTALL_DIR=/opt/python CC=gcc CXX=g++
RUN apt-get update && apt-get install --yes --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*
RUN --mount=target=/source --mount=type=cache,target=/root/.cache/uv \
    uv venv --python 3.14 /opt/factstream \
    && uv pip install --python /opt/factstream --excludes /source/deploy/triton.excludes \
        --constraints /source/deploy/constraints.txt /source
COPY model_repository /models

RUN useradd --uid 10001 --home-dir /tmp factstream && install -d -o 10001 -g 10001 /data
USER 10001:10001
WORKDIR /tmp
# Last, because the Python backend takes its packages from the first Python on the path.
ENV PATH=$PATH:/opt/factstream/bin FACTSTREAM_HOME=/data/home XDG_CACHE_HOME=/data/cache PYTHONUTF8=1
ENTRYPOINT ["tritonserver", "--model-repository=/models", "--disable-auto-complete-config", "--allow-http=false"]
