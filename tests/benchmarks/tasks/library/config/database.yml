host: localhost
port: 5432
name: library
