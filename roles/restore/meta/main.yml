---
galaxy_info:
  author: The Rankzero authors
  description: Puts a host back as it was before the stack came
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  platforms:
    - name: Debian
      versions: [bookworm]
dependencies: []
