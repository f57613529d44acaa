services:
  fissura:
    build: .
    restart: unless-stopped
    ports:
      # The server has no keys, so only this host may reach it.
      - "127.0.0.1:8000:8000"
    volumes:
      - data:/data

volumes:
  data:
