# CI does not build this image.
FROM python:3.11-slim
COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src \
    && useradd --system --create-home pulsvault \
    && install -d -o pulsvault -m 700 /data
USER pulsvault
ENV PULSVAULT_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["pulsvault"]
CMD ["serve", "--bind", "0.0.0.0:8000"]
