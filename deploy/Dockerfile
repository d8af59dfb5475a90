# From the repository's root: docker build -f deploy/Dockerfile -t accrue .
FROM golang:1.26.8-alpine3.23 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w -X main.release=$VERSION" -o /accrue ./cmd/accrue

# Alpine brings the CA certificates, and wget for the health check. Time zones are in the binary.
FROM alpine:3.23.4
RUN adduser -D -u 10001 -h /var/lib/accrue accrue
COPY --from=build /accrue /usr/local/bin/accrue
USER 10001:10001
WORKDIR /var/lib/accrue
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=5m CMD ["wget", "-q", "-Y", "off", "-O", "/dev/null", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["accrue"]
CMD ["run", "-c", "/etc/accrue/accrue.yaml"]
