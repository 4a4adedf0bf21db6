services:
  web:
    build: .
    restart: never
