# From the repository's root: docker build --file deploy/docker/Dockerfile --tag muster .
FROM rust:1.95-slim-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --package muster && strip target/release/muster

FROM debian:bookworm-slim
# The roots of trust for webhooks, verifiers, key sets and games' backends.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner 7350 --group 7350 --mode 700 /data
COPY --from=build /src/target/release/muster /usr/local/bin/muster
USER 7350:7350
WORKDIR /data
VOLUME /data
ENTRYPOINT ["muster"]
CMD ["up", "--dir", "/data"]
