# `make image` builds an image with the same layout and needs no Docker engine.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/calico-gitops/calico-gitops/internal/lib/version.release=$VERSION" \
    -o /programs/ ./cmd/... && mkdir /empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /programs/ /
COPY --from=build --chown=65532:65532 /empty /tmp
COPY LICENSE /LICENSE
USER 65532:65532
ENTRYPOINT ["/calico-gitops"]
