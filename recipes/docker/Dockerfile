# The build's context is the root of the repository.
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -o /ksim ./cmd/ksim

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /ksim /ksim
# Through this file, ksim ctl in the container finds the control endpoint and its secret.
ENV KSIM_READY_FILE=/tmp/ksim.json
EXPOSE 9091 9092 9093 9094
HEALTHCHECK --interval=1s CMD ["/ksim", "ctl", "status"]
ENTRYPOINT ["/ksim"]
CMD ["serve", "--listen=0.0.0.0:9092", "--control=0.0.0.0:9091"]
