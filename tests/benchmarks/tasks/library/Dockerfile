FROM python:3.12-slim
COPY . /srv
WORKDIR /srv
EXPOSE 80
CMD ["python", "-m", "app.server"]
