ARG BUILDER=rust:1.95-slim-bookworm
ARG RUNTIME=debian:bookworm-slim

FROM ${BUILDER} AS build
WORKDIR /src
COPY Cargo.toml Cargo.lock build.rs ./
COPY migrations migrations
COPY src src
RUN CARGO_PROFILE_RELEASE_STRIP=true cargo build --release --locked

FROM ${RUNTIME}
RUN install -d -o 10001 -g 10001 -m 700 /data
COPY --from=build /src/target/release/trainyard /usr/local/bin/trainyard
USER 10001:10001
ENV TRAINYARD_LISTEN=0.0.0.0:8080 TRAINYARD_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=6s CMD ["trainyard", "health"]
ENTRYPOINT ["trainyard"]
