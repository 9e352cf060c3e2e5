---
# This machine alone, without ssh: for a Dockerfile or an image builder. `site` purges and installs right here.
mpi_cluster:
  hosts:
    localhost:
      ansible_connection: local
      # Not the Python that runs Ansible, which may be in a virtual environment that `nobody` cannot read.
      ansible_python_interpreter: auto_silent
