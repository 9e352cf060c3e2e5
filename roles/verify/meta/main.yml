---
galaxy_info:
  author: The Rankzero authors
  description: Checks the loader on every host and proves the cluster
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  platforms:
    - name: Debian
      versions: [bookworm, trixie]
dependencies: []
