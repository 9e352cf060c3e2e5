---
# The least that a new host needs once everything is built: its packages, the artifacts, and the wheels installed.
- name: Copy, unpack and install
  hosts: mpi_cluster
  gather_facts: false
  become: true
  tasks:
    - name: Install the distribution's packages # noqa: command-instead-of-module
      ansible.builtin.shell: apt-get update && apt-get install --yes --no-install-recommends gcc g++ libc6-dev
      changed_when: true

    - name: Copy the artifacts and the wheels
      ansible.builtin.copy:
        src: "{{ bundle }}"
        dest: /var/tmp/bundle.tar
        mode: "0644"

    - name: Unpack and install them # noqa: command-instead-of-module
      ansible.builtin.shell: |
        set -e
        mkdir /opt/bare; cd /opt/bare; tar -xf /var/tmp/bundle.tar
        for artifact in *.tar.gz; do tar -xzf "$artifact"; done
        python3 -m venv --without-pip venv
        venv/bin/python $(echo pip-*.whl)/pip install --quiet --no-index --no-deps *.whl
      changed_when: true
