# `make images` builds the same image with no container engine.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
RUN make image-binaries PLATFORMS=linux/$TARGETARCH VERSION=${VERSION:-$(sed -n 's/^VERSION ?= //p' Makefile)} \
 && mkdir -p /out/usr/local \
 && mkdir -m 1777 /out/tmp \
 && mkdir /out/containers \
 && install -m 644 internal/incontainer/launcher/launcher.jar /out \
 && ln -s usr/local/bin/remora-helper /out \
 && mv bin/linux/$TARGETARCH /out/usr/local/bin

FROM scratch
LABEL org.opencontainers.image.title=Remora org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /out /
ENV PATH=/usr/local/bin
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/remora"]
