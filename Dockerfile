FROM python:3.12-slim
COPY requirements.txt /src/
RUN pip install --no-cache-dir -r /src/requirements.txt
COPY . /src
RUN pip install --no-cache-dir --no-deps /src && useradd --create-home alembic
USER alembic
EXPOSE 8000
CMD ["alembic", "serve", "--host", "0.0.0.0", "--no-worker"]
