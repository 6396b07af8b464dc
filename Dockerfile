# The lectures for a host such as Binder, by the same commands as on any machine. This recipe has not been run.
FROM rust:1.95-bookworm

RUN apt-get update && apt-get install -y --no-install-recommends python3-venv && rm -rf /var/lib/apt/lists/*
RUN python3 -m venv /opt/jupyter && /opt/jupyter/bin/pip install --no-cache-dir jupyterlab notebook
ENV PATH=/opt/jupyter/bin:$PATH

COPY . /tmp/fitbook
RUN cd /tmp/fitbook \
    && cargo install --locked --path crates/cli --root /usr/local \
    && FITBOOK_HOME=/tmp/fitbook/home fitbook install --prefix /usr/local \
    && rm -rf /tmp/fitbook

# Binder requires a user with this name and number, and the notebooks in that user's home.
ARG NB_USER=jovyan
ARG NB_UID=1000
RUN useradd --create-home --uid ${NB_UID} ${NB_USER}
COPY --chown=${NB_UID} notebooks /home/${NB_USER}
USER ${NB_USER}
WORKDIR /home/${NB_USER}
ENV CARGO_HOME=/home/${NB_USER}/.cargo
RUN jupyter trust ./*.ipynb

CMD ["jupyter", "lab", "--ip=0.0.0.0", "--no-browser"]
