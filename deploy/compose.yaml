services:
  trainyard:
    build: ..
    restart: unless-stopped
    ports:
      - 127.0.0.1:8080:8080
    environment:
      TRAINYARD_LOG_FORMAT: json
    volumes:
      - data:/data

volumes:
  data:
