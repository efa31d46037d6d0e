# docker compose up streamd, or with a GPU: docker compose up streamd-cuda
services:
  streamd: &streamd
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [run, --config, /etc/streamd.toml]
    network_mode: host # LSL finds trackers by multicast
    volumes: [data:/data, ./streamd.toml:/etc/streamd.toml:ro]
    tmpfs: [/tmp]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: on-failure
  streamd-cuda:
    <<: *streamd
    profiles: [cuda]
    build: { context: .., dockerfile: deploy/Dockerfile.cuda }
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]
volumes:
  data:
