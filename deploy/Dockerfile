FROM python:3.14-slim
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir "/source[postgres]" && useradd --create-home openbook
USER openbook
WORKDIR /home/openbook
RUN mkdir .cache
