---
galaxy_info:
  author: The Rankzero authors
  description: Installs Open MPI
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  platforms:
    - name: Debian
      versions: [bookworm, trixie]
dependencies: []
# Its tasks have to run each time that a play lists it, since the roles before it may be waiting for them.
allow_duplicates: true
